//===- Guards.h - Scoped current device and stream ------------------------===//
//
// A guard must be destroyed on the thread that made it, in reverse order of
// construction. None creates a context.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_RUNTIME_GUARDS_H
#define SLUICE_RUNTIME_GUARDS_H

#include "sluice/Runtime/Stream.h"

namespace sluice::runtime {

/// Makes a device current until the end of the scope.
class [[nodiscard]] DeviceGuard {
public:
  explicit DeviceGuard(Device device) : previous(device.maybeExchange()) {}
  DeviceGuard(const DeviceGuard &) = delete;
  DeviceGuard &operator=(const DeviceGuard &) = delete;
  ~DeviceGuard() { previous.maybeExchange(); }

private:
  Device previous;
};

/// Makes a stream and its device current until the end of the scope.
class SLUICE_RUNTIME_EXPORT StreamGuard {
public:
  [[nodiscard]] explicit StreamGuard(Stream stream);
  StreamGuard(const StreamGuard &) = delete;
  StreamGuard &operator=(const StreamGuard &) = delete;
  ~StreamGuard();

private:
  size_t depth;
};

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_GUARDS_H
