//===- Registry.h - Device types and their devices ------------------------===//
//
// Every function here is safe from any thread, and none creates a context.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_RUNTIME_REGISTRY_H
#define SLUICE_RUNTIME_REGISTRY_H

#include "sluice/Runtime/Device.h"

#include <vector>

struct SluiceBackend;

namespace sluice::runtime {

struct DeviceTypeInfo {
  std::string type;
  std::vector<Device> devices;
  /// Why `devices` is empty, if it is.
  std::string unavailableReason;
};

/// The registered types, in order of registration. Loads no driver.
SLUICE_RUNTIME_EXPORT std::vector<std::string> getDeviceTypes();

/// Every registered type with its devices.
SLUICE_RUNTIME_EXPORT std::vector<DeviceTypeInfo> listDevices();

/// 0 for a type that is unknown or has no driver.
SLUICE_RUNTIME_EXPORT int32_t getDeviceCount(std::string_view type);

inline bool isAvailable(std::string_view type) {
  return getDeviceCount(type) > 0;
}

/// Why `type` has no device; empty if it has one.
SLUICE_RUNTIME_EXPORT std::string getUnavailableReason(std::string_view type);

/// The best accelerator present, or else the CPU. Software devices and
/// simulators are never chosen.
SLUICE_RUNTIME_EXPORT Device getDefaultDevice();

/// Adds a device type for the life of the process. The table is copied; what
/// it points to must stay valid. See sluice-c/Backend.h.
SLUICE_RUNTIME_EXPORT Status registerBackend(const SluiceBackend &backend);

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_REGISTRY_H
