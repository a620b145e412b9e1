//===- VulkanEvent.cpp - A point on a stream's timeline -------------------===//

#include "Backends/Vulkan/VulkanEvent.h"

using namespace sluice;
using namespace sluice::runtime::vulkan;

Result<VulkanEvent *> VulkanEvent::create(VulkanDevice &device, bool timing) {
  SLUICE_TRY(device.getStatus());
  VkQueryPool timestamp = VK_NULL_HANDLE;
  if (timing) {
    if (device.adapter.family.timestampValidBits == 0)
      return unsupported("the device's queues have no timestamps");
    VkQueryPoolCreateInfo info{.sType =
                                   VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                               .queryType = VK_QUERY_TYPE_TIMESTAMP,
                               .queryCount = 1};
    SLUICE_TRY(
        SLUICE_VK(device, vkCreateQueryPool, &info, nullptr, &timestamp));
  }
  return new VulkanEvent(timestamp);
}

Status VulkanEvent::record(VulkanStream &stream) {
  if (timestamp) {
    // In a batch of its own, which no failure skips.
    stream.flush();
    SLUICE_TRY(stream.record({}, [&](Batch &batch) {
      batch.stamp(timestamp);
      return Status();
    }));
  }
  recorded = stream.flush();
  return {};
}

Result<uint64_t> VulkanEvent::readTicks() const {
  VulkanDevice &device = recorded.stream->device;
  SLUICE_TRY(device.getStatus());
  uint64_t ticks = 0;
  SLUICE_TRY(SLUICE_VK(device, vkGetQueryPoolResults, timestamp, 0, 1,
                       sizeof(ticks), &ticks, sizeof(ticks),
                       VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
  return ticks;
}

Result<double> VulkanEvent::getMillisecondsTo(const VulkanEvent &end) const {
  SLUICE_TRY_ASSIGN(uint64_t from, readTicks());
  SLUICE_TRY_ASSIGN(uint64_t to, end.readTicks());
  // The counter wraps at its valid bits, and `end` may be the earlier event.
  const VulkanDevice &device = recorded.stream->device;
  uint32_t unused = 64 - device.adapter.family.timestampValidBits;
  int64_t ticks = static_cast<int64_t>((to - from) << unused) >> unused;
  return static_cast<double>(ticks) * device.limits.timestampPeriod * 1e-6;
}
