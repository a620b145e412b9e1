//===- VulkanBackend.h - Devices that run Vulkan 1.2 ----------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_VULKANBACKEND_H
#define SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_VULKANBACKEND_H

#include "sluice-c/Backend.h"

namespace sluice::runtime::vulkan {

SluiceBackend getBackendTable();

} // namespace sluice::runtime::vulkan

#endif // SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_VULKANBACKEND_H
