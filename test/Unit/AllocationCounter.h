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

/// Makes the calling thread's allocation with this number, counted from the
/// next as 1, throw std::bad_alloc; 0 stands for none. Returns whether the one
/// that was chosen before has come. It has no effect under a sanitizer.
bool failHeapAllocation(uint64_t number);

} // namespace sluice

#endif // SLUICE_TEST_UNIT_ALLOCATIONCOUNTER_H
