//===- VulkanArchitecture.h - What a Vulkan target says -------------------===//

#ifndef SLUICE_CODEGEN_VULKANARCHITECTURE_H
#define SLUICE_CODEGEN_VULKANARCHITECTURE_H

#include "sluice/Codegen/Passes.h"

namespace sluice {

/// Reads what follows `vulkan:` in a target. Absent if it is not understood.
std::optional<GenerateGPUKernelsPassOptions>
parseVulkanArchitecture(llvm::StringRef architecture);

} // namespace sluice

#endif // SLUICE_CODEGEN_VULKANARCHITECTURE_H
