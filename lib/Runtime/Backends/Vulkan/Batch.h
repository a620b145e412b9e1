//===- Batch.h - A command buffer and what it borrows ---------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_BATCH_H
#define SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_BATCH_H

#include "Backends/Vulkan/VulkanKernel.h"

#include <span>

namespace sluice::runtime::vulkan {

/// What a command does to some memory.
struct Access {
  Region region;
  bool writes;
};

/// Records commands so that they take effect in order, with a barrier only
/// before one that conflicts with another since the last barrier. One thread
/// uses it at a time.
class Batch {
public:
  explicit Batch(VulkanDevice &device) : device(device) {}
  Batch(const Batch &) = delete;
  Batch &operator=(const Batch &) = delete;
  ~Batch();

  /// Forgets any earlier commands, which must not be pending.
  Status begin();
  /// Makes all results visible to the host and to later batches.
  Status end();
  VkCommandBuffer getCommands() const { return commands; }
  /// Long batches save no more time, and keep the device waiting for them.
  bool isFull() const { return commandCount >= kCapacity; }

  /// The regions do not overlap.
  void copy(const Region &source, const Region &target);
  /// As memmove.
  Status move(const Region &source, const Region &target);
  /// The offset and size of `target` are multiples of 4.
  void fill(const Region &target, uint32_t word);
  Status write(std::span<const std::byte> bytes, const Region &target);
  /// Writes the time at which all earlier work is done to query 0.
  void stamp(VkQueryPool queries);
  /// `buffers` and `words` are as Kernel.h lays them out. An empty region is an
  /// empty buffer.
  Status dispatch(SluiceTicket ticket, const VulkanKernel &kernel,
                  VkPipeline pipeline, std::span<const Access> buffers,
                  std::span<const uint32_t> words, BlockSize groups);

  /// Reports the earliest fault, if any. The batch must have completed.
  void reportFault() const;

private:
  static constexpr uint32_t kCapacity = 128;
  static constexpr uint32_t kPoolDescriptors = 4 * kCapacity;

  struct FaultWatch {
    SluiceTicket ticket;
    const SluiceDeviceInterface *interface;
    const std::byte *record;
  };

  void beginCommand(std::span<const Access> accesses);
  void addBarrier(VkPipelineStageFlags moreStages, VkAccessFlags moreAccesses);
  /// Mapped memory that lasts until the next begin().
  Result<Region> allocateScratch(uint64_t bytes);
  Result<Region> addScratch(std::span<const std::byte> contents);
  Result<VkDescriptorSet> allocateSet(const VulkanKernel &kernel);
  Status bindDescriptors(const VulkanKernel &kernel);

  VulkanDevice &device;
  VkCommandPool pool = VK_NULL_HANDLE;
  VkCommandBuffer commands = VK_NULL_HANDLE;
  uint32_t commandCount = 0;
  VkPipeline boundPipeline = VK_NULL_HANDLE;
  std::vector<Access> sinceBarrier;
  std::vector<FaultWatch> faultWatches;

  /// Only the last has room left.
  std::vector<Region> scratchBlocks;
  uint64_t scratchUsed = 0;
  std::vector<VkDescriptorPool> descriptorPools;
  /// Of the last pool.
  uint32_t descriptorsLeft = 0;

  /// Members, so that a dispatch allocates nothing.
  std::vector<VkDescriptorBufferInfo> bindings;
  std::vector<VkWriteDescriptorSet> writes;
};

} // namespace sluice::runtime::vulkan

#endif // SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_BATCH_H
