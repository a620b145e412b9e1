//===- Target.cpp - What a program is compiled for ------------------------===//

#include "sluice/Support/Target.h"
#include "sluice/Support/DeviceString.h"
#include "sluice/Support/Strings.h"

#include <array>

using namespace sluice;

static constexpr std::array<std::string_view, 6> kDeviceTypes = {
    "cpu", "vulkan", "mtia", "cuda", "hip", kPluginTarget};

Result<Target> Target::parse(std::string_view text) {
  std::string name = normalizeName(text);
  size_t colon = name.find(':');
  Result<std::string> type = parseDeviceType(name.substr(0, colon));

  std::string known;
  for (std::string_view candidate : kDeviceTypes) {
    known += concat(known.empty() ? "" : ", ", candidate);
    if (!type.ok() || *type != candidate)
      continue;
    if (colon == std::string::npos)
      return Target{*type, ""};
    if (colon + 1 == name.size())
      return Status(StatusCode::InvalidArgument,
                    concat("invalid target '", text,
                           "': the architecture after ':' is missing"));
    return Target{*type, name.substr(colon + 1)};
  }
  return Status(StatusCode::InvalidArgument,
                concat("unknown target '", text, "'; the targets are ", known));
}

std::string Target::str() const {
  return architecture.empty() ? deviceType
                              : concat(deviceType, ':', architecture);
}
