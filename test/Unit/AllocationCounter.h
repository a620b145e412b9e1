//===- AllocationCounter.h - Counts heap allocations ----------------------===//
//
// Linking SluiceAllocationCounter replaces operator new for the whole program.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_TEST_UNIT_ALLOCATIONCOUNTER_H
#define SLUICE_TEST_UNIT_ALLOCATIONCOUNTER_H

#include <cstdint>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SLUICE_SANITIZED 1
#else
#define SLUICE_SANITIZED 0
#endif

namespace sluice {

/// How often any thread has allocated so far.
uint64_t countHeapAllocations();

} // namespace sluice

#endif // SLUICE_TEST_UNIT_ALLOCATIONCOUNTER_H
