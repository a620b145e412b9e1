//===- DeviceString.h - "type" and "type:index" ---------------------------===//

#ifndef SLUICE_SUPPORT_DEVICESTRING_H
#define SLUICE_SUPPORT_DEVICESTRING_H

#include "sluice/Support/Status.h"

#include <optional>

namespace sluice {

/// A parsed device string. Whether the type is registered and the index exists
/// is the runtime's question; this is the syntax alone.
struct DeviceString {
  /// Lower case, with aliases resolved.
  std::string type;
  /// Absent when the string means the current device of its type.
  std::optional<int32_t> index;

  static Result<DeviceString> parse(std::string_view text);
  std::string str() const;

  bool operator==(const DeviceString &) const = default;
};

/// Parses a device type that stands alone, such as "cuda". `rocm` gives `hip`.
Result<std::string> parseDeviceType(std::string_view text);

} // namespace sluice

#endif // SLUICE_SUPPORT_DEVICESTRING_H
