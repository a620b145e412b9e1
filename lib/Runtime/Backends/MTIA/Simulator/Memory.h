//===- Memory.h - A simulated device's memory -----------------------------===//
//
// Device memory is mapped without access rights, and gains them only while work
// that named it runs. Host code that dereferences a device address faults, as
// it would with a discrete device.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_MTIA_SIMULATOR_MEMORY_H
#define SLUICE_LIB_RUNTIME_BACKENDS_MTIA_SIMULATOR_MEMORY_H

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

namespace sluice::simulator {

/// One mapping. Safe to use from any thread.
class Allocation {
public:
  Allocation(std::byte *start, size_t size) : start(start), size(size) {}
  Allocation(const Allocation &) = delete;
  Allocation &operator=(const Allocation &) = delete;
  ~Allocation();

  /// The memory is accessible while more opens have succeeded than were closed.
  [[nodiscard]] bool open();
  void close();

  /// The bytes from `address`, which is inside, to the end.
  size_t getBytesFrom(const void *address) const {
    return start + size - static_cast<const std::byte *>(address);
  }

  std::byte *const start;
  const size_t size;

private:
  std::mutex mutex;
  int openCount = 0;
};

/// Pending work shares ownership, so that a wrong free cannot corrupt the host.
using AllocationRef = std::shared_ptr<Allocation>;

/// The allocations of one device. Safe to use from any thread.
class Memory {
public:
  static constexpr size_t kCapacity = size_t{16} << 30;

  /// Null if the device or the host is out of memory.
  void *allocate(size_t size);
  void free(const Allocation &allocation);
  /// The allocation that holds `address`, or null.
  AllocationRef find(const void *address);

private:
  std::mutex mutex;
  std::map<const void *, AllocationRef> allocations;
  size_t bytesInUse = 0;
};

} // namespace sluice::simulator

#endif // SLUICE_LIB_RUNTIME_BACKENDS_MTIA_SIMULATOR_MEMORY_H
