//===- Direct.cpp - The baseline: Vulkan, written by hand -----------------===//

#define VOLK_IMPLEMENTATION
#include "Direct.h"
#include "../Runtime/Common.h"
#include "sluice/Support/Strings.h"

using namespace sluice;

static constexpr uint32_t kWords[5] = {};

static void require(VkResult result) {
  if (result < VK_SUCCESS)
    runtime::require({StatusCode::DriverError,
                      concat("the baseline got VkResult ", int{result})});
}

void DirectVulkan::createDevice(std::string_view name) {
  require(volkInitialize());
  VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo instanceInfo{.sType =
                                        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  require(vkCreateInstance(&instanceInfo, nullptr, &instance));
  volkLoadInstanceOnly(instance);

  VkPhysicalDevice all[16];
  uint32_t count = std::size(all);
  require(vkEnumeratePhysicalDevices(instance, &count, all));
  for (VkPhysicalDevice candidate : std::span(all, count)) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(candidate, &properties);
    if (!physical && properties.deviceName == name)
      physical = candidate;
  }
  require(physical ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER);

  VkQueueFamilyProperties families[16];
  count = std::size(families);
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
  while (!(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    ++family;
  float priority = 0;
  VkDeviceQueueCreateInfo queues{.sType =
                                     VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                 .queueFamilyIndex = family,
                                 .queueCount = 1,
                                 .pQueuePriorities = &priority};
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queues};
  require(vkCreateDevice(physical, &info, nullptr, &device));
  volkLoadDevice(device);
  vkGetDeviceQueue(device, family, 0, &queue);
}

void DirectVulkan::createCounter() {
  VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .size = sizeof(*counter),
                          .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
  require(vkCreateBuffer(device, &info, nullptr, &buffer));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer, &needs);

  // Mappable, so that it can be checked, and device-local if it can be both.
  constexpr VkMemoryPropertyFlags kShared =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
      VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties types;
  vkGetPhysicalDeviceMemoryProperties(physical, &types);
  VkMemoryAllocateInfo request{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                               .allocationSize = needs.size};
  for (VkMemoryPropertyFlags flags :
       {kShared, kShared | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT})
    for (uint32_t type = types.memoryTypeCount; type-- != 0;)
      if ((needs.memoryTypeBits >> type & 1) &&
          (types.memoryTypes[type].propertyFlags & flags) == flags)
        request.memoryTypeIndex = type;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  require(vkAllocateMemory(device, &request, nullptr, &memory));
  require(vkBindBufferMemory(device, buffer, memory, 0));
  require(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0,
                      reinterpret_cast<void **>(&counter)));
  *counter = 0;
}

void DirectVulkan::createPipeline(std::span<const uint32_t> code) {
  constexpr VkDescriptorType kStorage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  VkDescriptorSetLayoutBinding binding{0, kStorage, 1,
                                       VK_SHADER_STAGE_COMPUTE_BIT};
  VkDescriptorSetLayoutCreateInfo setInfo{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = 1,
      .pBindings = &binding};
  VkDescriptorSetLayout setLayout = VK_NULL_HANDLE;
  require(vkCreateDescriptorSetLayout(device, &setInfo, nullptr, &setLayout));
  VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(kWords)};
  VkPipelineLayoutCreateInfo layoutInfo{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .setLayoutCount = 1,
      .pSetLayouts = &setLayout,
      .pushConstantRangeCount = 1,
      .pPushConstantRanges = &range};
  require(vkCreatePipelineLayout(device, &layoutInfo, nullptr, &layout));

  VkShaderModuleCreateInfo source{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
      .codeSize = code.size_bytes(),
      .pCode = code.data()};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = "main"},
      .layout = layout};
  require(vkCreateShaderModule(device, &source, nullptr, &info.stage.module));
  require(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr,
                                   &pipeline));

  VkDescriptorPoolSize size{kStorage, 1};
  VkDescriptorPoolCreateInfo poolInfo{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
      .maxSets = 1,
      .poolSizeCount = 1,
      .pPoolSizes = &size};
  VkDescriptorSetAllocateInfo request{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorSetCount = 1,
      .pSetLayouts = &setLayout};
  require(vkCreateDescriptorPool(device, &poolInfo, nullptr,
                                 &request.descriptorPool));
  require(vkAllocateDescriptorSets(device, &request, &set));
  VkDescriptorBufferInfo whole{buffer, 0, VK_WHOLE_SIZE};
  VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                             .dstSet = set,
                             .descriptorCount = 1,
                             .descriptorType = kStorage,
                             .pBufferInfo = &whole};
  vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
}

DirectVulkan::DirectVulkan(std::string_view deviceName,
                           std::span<const uint32_t> code) {
  createDevice(deviceName);
  createCounter();
  createPipeline(code);

  VkCommandPoolCreateInfo poolInfo{
      .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
      .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
      .queueFamilyIndex = family};
  require(vkCreateCommandPool(device, &poolInfo, nullptr, &pool));
  VkCommandBufferAllocateInfo request{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = pool,
      .commandBufferCount = 1};
  require(vkAllocateCommandBuffers(device, &request, &commands));
  VkFenceCreateInfo fenceInfo{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  require(vkCreateFence(device, &fenceInfo, nullptr, &fence));
}

void DirectVulkan::recordChain(int64_t length,
                               VkCommandBufferUsageFlags usage) {
  constexpr VkPipelineBindPoint kCompute = VK_PIPELINE_BIND_POINT_COMPUTE;
  constexpr VkPipelineStageFlags kShader = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  require(vkResetCommandPool(device, pool, 0));
  VkCommandBufferBeginInfo begin{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
  require(vkBeginCommandBuffer(commands, &begin));
  vkCmdBindPipeline(commands, kCompute, pipeline);
  vkCmdBindDescriptorSets(commands, kCompute, layout, 0, 1, &set, 0, nullptr);
  vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                     sizeof(kWords), kWords);
  for (int64_t left = length; left-- != 0;) {
    vkCmdDispatch(commands, 1, 1, 1);
    VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                            .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                            .dstAccessMask = VK_ACCESS_SHADER_READ_BIT |
                                             VK_ACCESS_SHADER_WRITE_BIT};
    VkPipelineStageFlags next = kShader;
    if (left == 0) {
      barrier.dstAccessMask |= VK_ACCESS_HOST_READ_BIT;
      next |= VK_PIPELINE_STAGE_HOST_BIT;
    }
    vkCmdPipelineBarrier(commands, kShader, next, 0, 1, &barrier, 0, nullptr, 0,
                         nullptr);
  }
  require(vkEndCommandBuffer(commands));
}

void DirectVulkan::submitAndWait() {
  VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                      .commandBufferCount = 1,
                      .pCommandBuffers = &commands};
  require(vkQueueSubmit(queue, 1, &submit, fence));
  require(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
  require(vkResetFences(device, 1, &fence));
}
