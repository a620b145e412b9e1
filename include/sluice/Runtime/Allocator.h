//===- Allocator.h - Stream-ordered, cached memory ------------------------===//

#ifndef SLUICE_RUNTIME_ALLOCATOR_H
#define SLUICE_RUNTIME_ALLOCATOR_H

#include "sluice/Runtime/Stream.h"

#include <optional>

namespace sluice::runtime {

class CachingAllocator;
struct Block;

/// Owns an allocation. Destroying it does not wait: the memory is reused only
/// after all the work that listed it.
class SLUICE_RUNTIME_EXPORT Buffer {
public:
  Buffer() = default;
  Buffer(Buffer &&other) noexcept
      : block(std::exchange(other.block, nullptr)) {}
  Buffer &operator=(Buffer other) noexcept {
    std::swap(block, other.block);
    return *this;
  }
  ~Buffer();

  /// Where the allocation starts, in its device's address space; null only for
  /// a default-constructed or moved-from buffer.
  void *data() const;
  /// The bytes that were asked for.
  size_t size() const;
  /// Absent for host memory.
  std::optional<Device> getDevice() const;

  /// The address `offset` bytes in.
  Address at(size_t offset = 0) const {
    return {data(), static_cast<char *>(data()) + offset};
  }

private:
  friend class Allocator;
  friend class Call;
  explicit Buffer(Block *block) : block(block) {}

  Block *block = nullptr;
};

/// Sizes are in bytes, after rounding up to the allocator's size classes.
struct AllocatorStatistics {
  /// Held by live allocations.
  size_t bytesInUse = 0;
  size_t peakBytesInUse = 0;
  /// Taken from the device: in use or cached.
  size_t bytesReserved = 0;
  size_t peakBytesReserved = 0;
  uint64_t allocations = 0;
  uint64_t deallocations = 0;
  /// The allocations that the cache served.
  uint64_t cacheHits = 0;
  /// How often running out of memory emptied the cache.
  uint64_t outOfMemoryRetries = 0;
};

/// A handle to the allocator of one device, or of host memory. Every method is
/// safe from any thread.
class SLUICE_RUNTIME_EXPORT Allocator {
public:
  static constexpr size_t kAlignment = 256;

  static Allocator getHost();
  static Allocator get(Device device);

  /// Memory that is usable at once.
  Result<Buffer> allocate(int64_t size) const;
  /// Memory that is usable by work enqueued from now on. It may be a block that
  /// the earlier work of `stream` is still using.
  Result<Buffer> allocate(int64_t size, Stream stream) const;

  /// Gives back every cached block that no pending work uses.
  Status emptyCache() const;

  AllocatorStatistics getStatistics() const;
  /// Lowers the peaks to the present values.
  void resetPeaks() const;

private:
  explicit Allocator(CachingAllocator *impl) : impl(impl) {}

  CachingAllocator *impl;
};

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_ALLOCATOR_H
