//===- Launch.h - Turning a launch into dispatches ------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_LAUNCH_H
#define SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_LAUNCH_H

#include "Backends/Vulkan/VulkanStream.h"

namespace sluice::runtime::vulkan {

/// Adds `launch` to `stream`, in pieces if its grid is past the device's limit.
Status enqueueLaunch(VulkanStream &stream, SluiceTicket ticket,
                     VulkanKernel &kernel, const SluiceLaunch &launch);
/// The same for a batch that is used repeatedly.
Status recordLaunch(VulkanDevice &device, Batch &batch, VulkanKernel &kernel,
                    const SluiceLaunch &launch);

/// Beside this much work a submission is cheap, and an idle device is not.
inline constexpr int64_t kWorthSubmitting = int64_t{1} << 24;

} // namespace sluice::runtime::vulkan

#endif // SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_LAUNCH_H
