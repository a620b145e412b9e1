//===- AllocationCounter.cpp - Counts heap allocations --------------------===//

#include "AllocationCounter.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

static std::atomic<uint64_t> allocations = 0;
static constinit thread_local uint64_t untilFailure = 0;

uint64_t sluice::countHeapAllocations() { return allocations; }

bool sluice::failHeapAllocation(uint64_t number) {
  return std::exchange(untilFailure, number) == 0;
}

#if SLUICE_SANITIZED

// A sanitizer has an operator new of its own, which calls this.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void __sanitizer_malloc_hook(const volatile void *, size_t) {
  allocations.fetch_add(1, std::memory_order_relaxed);
}

#else

// The standard library's other forms of new and delete end in these and free().
void *operator new(size_t size, std::align_val_t alignment) {
  allocations.fetch_add(1, std::memory_order_relaxed);
  if (untilFailure != 0) {
    --untilFailure;
    if (untilFailure == 0)
      throw std::bad_alloc();
  }
  void *memory = nullptr;
  if (posix_memalign(&memory,
                     std::max(static_cast<size_t>(alignment), sizeof(void *)),
                     std::max<size_t>(size, 1)) != 0)
    throw std::bad_alloc();
  return memory;
}

// NOLINTNEXTLINE(misc-new-delete-overloads)
void *operator new(size_t size) {
  return operator new(size, std::align_val_t{alignof(std::max_align_t)});
}

#endif
