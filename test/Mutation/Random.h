//===- Random.h - Choices that a seed repeats -----------------------------===//

#ifndef SLUICE_TEST_MUTATION_RANDOM_H
#define SLUICE_TEST_MUTATION_RANDOM_H

#include "llvm/ADT/STLExtras.h"

#include <random>

namespace sluice::mutation {

/// Avoids the standard distributions, whose results differ between libraries.
class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  size_t below(size_t bound) { return engine() % bound; }
  bool oneIn(size_t count) { return below(count) == 0; }

  /// One of `range`, or a null value if it is empty.
  template <typename Range>
  auto pick(const Range &range) {
    using Item = std::decay_t<decltype(*std::begin(range))>;
    size_t size = llvm::range_size(range);
    return size ? Item(*std::next(std::begin(range), below(size))) : Item();
  }
  template <typename Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }

private:
  std::mt19937_64 engine;
};

} // namespace sluice::mutation

#endif // SLUICE_TEST_MUTATION_RANDOM_H
