//===- Device.h - Devices, and scopes of them -----------------------------===//

#ifndef SLUICE_CPP_DEVICE_H
#define SLUICE_CPP_DEVICE_H

#include "sluice-c/Memory.h"
#include "sluice-c/Settings.h"
#include "sluice-cpp/Status.h"

#include <string_view>

namespace sluice::api {

/// Where the host waits, for sync debugging. By default that is the caller.
class Location {
public:
  static Location here(const char *file = __builtin_FILE(),
                       unsigned line = __builtin_LINE()) {
    return {file, line};
  }
  /// As SLUICE_UNREPORTED.
  static Location unreported() { return {nullptr, 0}; }

  /// What to pass to C. It is spelled out only if it could be reported.
  std::string str() const {
    int32_t mode = SLUICE_SYNC_DEBUG_DEFAULT;
    if (!file || (sluice_get_sync_debug_mode(&mode) == SLUICE_OK &&
                  mode == SLUICE_SYNC_DEBUG_DEFAULT))
      return SLUICE_UNREPORTED;
    return file + (':' + std::to_string(line));
  }

private:
  Location(const char *path, unsigned number) : file(path), line(number) {}

  const char *file;
  unsigned line;
};

/// A handle that owns nothing. Devices live as long as the process.
class Device {
public:
  /// `device` must not be null.
  explicit Device(SluiceDevice *device) : handle(device) {}

  /// "type:index", or "type" for this thread's current device of that type.
  static Result<Device> get(const std::string &name) {
    return detail::receive<Device, SluiceDevice *>(sluice_get_device,
                                                   name.c_str());
  }
  static Result<Device> getDefault() {
    return detail::receive<Device, SluiceDevice *>(sluice_get_default_device);
  }
  static size_t count(const std::string &type) {
    return sluice_get_device_count(type.c_str());
  }

  SluiceDevice *getHandle() const { return handle; }
  std::string_view getName() const { return sluice_device_name(handle); }
  std::string_view getType() const { return sluice_device_type(handle); }
  size_t getIndex() const { return sluice_device_index(handle); }
  Result<SluiceDeviceInfo> describe() const {
    return detail::receiveSized<SluiceDeviceInfo>(sluice_device_describe,
                                                  handle);
  }
  /// Priorities run from 0 down to this.
  Result<int32_t> getMostUrgentPriority() const {
    return detail::receive<int32_t>(sluice_device_get_priority_range, handle);
  }

  Status init() const { return check(sluice_device_init(handle)); }
  Status makeCurrent() const {
    return check(sluice_device_set_current(handle, nullptr));
  }
  Status synchronize(Location location = Location::here()) const {
    return check(sluice_device_synchronize(handle, location.str().c_str()));
  }

  Result<SluiceMemoryStatistics> getMemoryStatistics() const {
    return detail::receiveSized<SluiceMemoryStatistics>(
        sluice_memory_get_statistics, handle);
  }
  Status emptyCache() const { return check(sluice_memory_empty_cache(handle)); }

  bool operator==(Device other) const { return handle == other.handle; }
  bool operator!=(Device other) const { return handle != other.handle; }

private:
  SluiceDevice *handle;
};

namespace detail {
class Guard {
public:
  Guard(const Guard &) = delete;
  Guard &operator=(const Guard &) = delete;

  /// A guard fails, and then does nothing, only where all use of its device or
  /// stream would.
  const Status &status() const { return entered; }

protected:
  explicit Guard(int32_t code) : entered(check(code)) {}
  ~Guard() {
    if (entered.ok())
      sluice_leave_scope();
  }

private:
  Status entered;
};
} // namespace detail

/// Makes a device current until the end of the scope. Guards must end on the
/// thread that made them, the innermost first.
class DeviceGuard : public detail::Guard {
public:
  [[nodiscard]] explicit DeviceGuard(Device device)
      : Guard(sluice_device_enter_scope(device.getHandle())) {}
};

} // namespace sluice::api

#endif // SLUICE_CPP_DEVICE_H
