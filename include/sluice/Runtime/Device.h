//===- Device.h - A device of a registered backend ------------------------===//

#ifndef SLUICE_RUNTIME_DEVICE_H
#define SLUICE_RUNTIME_DEVICE_H

#include "sluice/Runtime/ABI.h"
#include "sluice/Runtime/Export.h"
#include "sluice/Support/Priority.h"
#include "sluice/Support/Status.h"

#include <source_location>

namespace sluice::runtime {

/// What runs a device's work.
enum class DeviceKind : uint8_t {
  Host,
  Accelerator,
  /// An accelerator's API implemented on the host, such as lavapipe.
  Software,
  Simulator,
};

/// A handle to a device. Devices live as long as the process, and every method
/// is safe from any thread. A device is initialised by the first call that
/// needs its context; finding and describing it never does that.
class SLUICE_RUNTIME_EXPORT Device {
public:
  /// `handle` must come from getHandle() or from compiled code.
  explicit Device(SluiceDevice *handle) : handle(handle) {}

  /// Resolves "type:index", or "type" for this thread's current device of it.
  static Result<Device> get(std::string_view name);

  SluiceDevice *getHandle() const { return handle; }
  std::string_view getType() const;
  int32_t getIndex() const;
  DeviceKind getKind() const;
  std::string_view getDescription() const;
  SluiceKernelFormat getKernelFormat() const;
  /// Whether the device has all of these SluiceDeviceFlags.
  bool hasFlags(uint32_t flags) const;
  /// What kernels should be compiled for. It may be empty.
  std::string_view getArchitecture() const;
  /// "type:index".
  std::string str() const;

  /// Creates the device's context, once. A failed attempt may be repeated.
  Status init() const;
  bool isInitialized() const;
  Result<PriorityRange> getPriorityRange() const;

  /// Initialises the device and makes it this thread's current one of its type.
  Status makeCurrent() const;
  /// As makeCurrent(), and returns the device that was current.
  Result<Device> exchange() const;
  /// As exchange(), but creates no context.
  Device maybeExchange() const;

  /// Synchronizes every stream of the device, released ones included, and
  /// returns all their failures as one.
  Status synchronize(
      std::source_location location = std::source_location::current()) const;

  bool operator==(const Device &) const = default;

private:
  SluiceDevice *handle;
};

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_DEVICE_H
