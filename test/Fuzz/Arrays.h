//===- Arrays.h - Comparing what a parser made ----------------------------===//

#ifndef SLUICE_TEST_FUZZ_ARRAYS_H
#define SLUICE_TEST_FUZZ_ARRAYS_H

#include "sluice/Support/Array.h"

namespace sluice::fuzz {

inline bool areEqual(const HostArray &x, const HostArray &y) {
  return x.getElementType() == y.getElementType() &&
         std::ranges::equal(x.getShape(), y.getShape()) &&
         std::ranges::equal(x.getBytes(), y.getBytes());
}

} // namespace sluice::fuzz

#endif // SLUICE_TEST_FUZZ_ARRAYS_H
