//===- Memory.cpp - A simulated device's memory ---------------------------===//

#include "Memory.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>

using namespace sluice::simulator;

/// Follows each allocation, and is never opened. It covers any page size.
static constexpr size_t kGuardBytes = size_t{64} << 10;
/// This much of a new allocation is set to all ones, which is a NaN in every
/// float type, so that a program cannot count on zeros.
static constexpr size_t kPoisonedBytes = size_t{1} << 20;

Allocation::~Allocation() { munmap(start, size + kGuardBytes); }

bool Allocation::open() {
  std::lock_guard lock(mutex);
  if (openCount == 0 && mprotect(start, size, PROT_READ | PROT_WRITE) != 0)
    return false;
  ++openCount;
  return true;
}

void Allocation::close() {
  std::lock_guard lock(mutex);
  if (--openCount == 0)
    mprotect(start, size, PROT_NONE);
}

void *Memory::allocate(size_t size) {
  std::lock_guard lock(mutex);
  if (size > kCapacity - bytesInUse)
    return nullptr;
  void *start = mmap(nullptr, size + kGuardBytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return nullptr;
  auto allocation =
      std::make_shared<Allocation>(static_cast<std::byte *>(start), size);
  if (!allocation->open())
    return nullptr;
  std::memset(start, 0xff, std::min(size, kPoisonedBytes));
  allocation->close();

  allocations.emplace(start, std::move(allocation));
  bytesInUse += size;
  return start;
}

void Memory::free(const Allocation &allocation) {
  std::lock_guard lock(mutex);
  bytesInUse -= allocation.size;
  allocations.erase(allocation.start);
}

AllocationRef Memory::find(const void *address) {
  std::lock_guard lock(mutex);
  auto next = allocations.upper_bound(address);
  if (next == allocations.begin())
    return nullptr;
  const AllocationRef &allocation = std::prev(next)->second;
  bool inside =
      std::less<const void *>()(address, allocation->start + allocation->size);
  return inside ? allocation : nullptr;
}
