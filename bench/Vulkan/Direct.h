//===- Direct.h - The baseline: Vulkan, written by hand -------------------===//

#ifndef SLUICE_BENCH_VULKAN_DIRECT_H
#define SLUICE_BENCH_VULKAN_DIRECT_H

#include <volk.h>

#include <span>
#include <string_view>

namespace sluice {

/// Runs increment.comp with as few calls as Vulkan allows: one command buffer,
/// one binding of each kind, one submission and a fence. Any failure ends the
/// process. It has a VkDevice of its own, which it never destroys.
class DirectVulkan {
public:
  DirectVulkan(std::string_view deviceName, std::span<const uint32_t> code);

  /// Records, submits and waits for `length` dependent dispatches.
  void runChain(int64_t length) {
    recordChain(length, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    submitAndWait();
  }
  void recordChain(int64_t length, VkCommandBufferUsageFlags usage);
  void submitAndWait();
  uint32_t getCounter() const { return *counter; }

private:
  void createDevice(std::string_view name);
  void createCounter();
  void createPipeline(std::span<const uint32_t> code);

  VkPhysicalDevice physical = VK_NULL_HANDLE;
  uint32_t family = 0;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  VkBuffer buffer = VK_NULL_HANDLE;
  uint32_t *counter = nullptr;
  VkPipelineLayout layout = VK_NULL_HANDLE;
  VkPipeline pipeline = VK_NULL_HANDLE;
  VkDescriptorSet set = VK_NULL_HANDLE;
  VkCommandPool pool = VK_NULL_HANDLE;
  VkCommandBuffer commands = VK_NULL_HANDLE;
  VkFence fence = VK_NULL_HANDLE;
};

} // namespace sluice

#endif // SLUICE_BENCH_VULKAN_DIRECT_H
