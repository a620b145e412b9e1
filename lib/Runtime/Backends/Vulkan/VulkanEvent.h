//===- VulkanEvent.h - A point on a stream's timeline ---------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_VULKANEVENT_H
#define SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_VULKANEVENT_H

#include "Backends/Vulkan/VulkanStream.h"

namespace sluice::runtime::vulkan {

/// Lives as long as the process. record() must overlap no other use of it.
class VulkanEvent {
public:
  static Result<VulkanEvent *> create(VulkanDevice &device, bool timing);

  Status record(VulkanStream &stream);
  Milestone getMilestone() const { return recorded; }
  /// Both events are timed, complete and on one device.
  Result<double> getMillisecondsTo(const VulkanEvent &end) const;

private:
  explicit VulkanEvent(VkQueryPool timestamp) : timestamp(timestamp) {}
  Result<uint64_t> readTicks() const;

  /// Null if the event is not timed.
  VkQueryPool timestamp;
  Milestone recorded;
};

} // namespace sluice::runtime::vulkan

#endif // SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_VULKANEVENT_H
