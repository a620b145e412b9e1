//===- Target.h - What a program is compiled for --------------------------===//

#ifndef SLUICE_SUPPORT_TARGET_H
#define SLUICE_SUPPORT_TARGET_H

#include "sluice/Support/Status.h"

namespace sluice {

/// The type of the target for any device that a plugin registers. Its
/// architecture is `format` or `format:architecture`, as in `plugin:host`.
inline constexpr std::string_view kPluginTarget = "plugin";

/// A compilation target, spelled `type` or `type:architecture`: `cpu`,
/// `cpu:x86-64-v3`, `vulkan`, `mtia`, `cuda:sm_90`, `hip:gfx90a`.
struct Target {
  std::string deviceType;
  /// Empty when the target names none. For `cpu` that means the host.
  std::string architecture;

  static Result<Target> parse(std::string_view text);
  std::string str() const;
};

} // namespace sluice

#endif // SLUICE_SUPPORT_TARGET_H
