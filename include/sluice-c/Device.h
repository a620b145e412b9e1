//===- Device.h - Finding and choosing devices ----------------------------===//
//
// The rules at the top of Sluice.h apply. Devices, and the strings that these
// functions return, live as long as the process. No function here creates a
// driver's context unless it says that it initialises the device.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_C_DEVICE_H
#define SLUICE_C_DEVICE_H

#include "sluice-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The registered device types in turn, and then null. It loads the libraries
/// of SLUICE_PLUGINS, but no driver.
SLUICE_API const char *sluice_get_device_type(size_t position);

/// 0 for a type that is unknown or has no driver.
SLUICE_API size_t sluice_get_device_count(const char *type);

/// Fails, with the reason, unless `type` has a device.
SLUICE_API int32_t sluice_check_available(const char *type);

/// The best accelerator present, or else the CPU. Software devices and
/// simulators are never chosen.
SLUICE_API int32_t sluice_get_default_device(SluiceDevice **device);

/// "type:index", and its two parts.
SLUICE_API const char *sluice_device_name(const SluiceDevice *device);
SLUICE_API const char *sluice_device_type(const SluiceDevice *device);
SLUICE_API size_t sluice_device_index(const SluiceDevice *device);

/// Fills the caller's `info`, whose strings then end in a zero byte.
SLUICE_API int32_t sluice_device_describe(const SluiceDevice *device,
                                          SluiceDeviceInfo *info);

/// Initialises the device, as the first call that needs it otherwise does.
SLUICE_API int32_t sluice_device_init(SluiceDevice *device);
SLUICE_API bool sluice_device_is_initialized(const SluiceDevice *device);

/// Initialises the device. Its priorities run from 0 down to `mostUrgent`.
SLUICE_API int32_t sluice_device_get_priority_range(SluiceDevice *device,
                                                    int32_t *mostUrgent);

/// Makes `device` this thread's current one of its type, which is what
/// sluice_get_device finds for the type alone. `previous` may be null.
SLUICE_API int32_t sluice_device_set_current(SluiceDevice *device,
                                             SluiceDevice **previous);

/// Makes `device` current until this thread's matching sluice_leave_scope.
SLUICE_API int32_t sluice_device_enter_scope(SluiceDevice *device);

/// Ends this thread's innermost device or stream scope, and restores what was
/// current before it.
SLUICE_API int32_t sluice_leave_scope(void);

/// A function that blocks the host takes a `location` for sync debugging to
/// report: SLUICE_HERE, any other text, or null. A wait at SLUICE_UNREPORTED,
/// such as a framework's own before it reads a result, is not reported.
#define SLUICE_HERE __FILE__ ":" SLUICE_QUOTE(__LINE__)
#define SLUICE_UNREPORTED ""
#define SLUICE_QUOTE(value) SLUICE_QUOTE_TOKEN(value)
#define SLUICE_QUOTE_TOKEN(token) #token

/// As sluice_synchronize, with a location. It initialises the device.
SLUICE_API int32_t sluice_device_synchronize(SluiceDevice *device,
                                             const char *location);

#ifdef __cplusplus
}
#endif

#endif // SLUICE_C_DEVICE_H
