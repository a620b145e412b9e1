//===- TestOptions.h - Switches for Sluice's own tests --------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_TESTOPTIONS_H
#define SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_TESTOPTIONS_H

#include "sluice/Support/Status.h"

namespace sluice::runtime::vulkan {

/// The comma-separated words of SLUICE_INTERNAL_VULKAN, which make one driver
/// stand in for lesser ones. They are private, and may change at any time.
struct TestOptions {
  static Result<TestOptions> fromEnvironment();

  /// Device memory is never mapped, as on a discrete GPU.
  bool staging = false;
  /// Only the limits that Vulkan guarantees.
  bool minimumLimits = false;
  bool noPushDescriptors = false;
  /// No 8-bit or 16-bit types.
  bool noNarrowTypes = false;
  /// No 64-bit types.
  bool noWideTypes = false;
  /// Any message of the validation layer is a failure.
  bool validate = false;
};

} // namespace sluice::runtime::vulkan

#endif // SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_TESTOPTIONS_H
