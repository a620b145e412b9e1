//===- Validation.h - The validation layer, for tests ---------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_VALIDATION_H
#define SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_VALIDATION_H

#include "Backends/Vulkan/Driver.h"

namespace sluice::runtime::vulkan {

/// Asks for the Khronos layer, with its synchronization checks.
void requestValidation(VkInstanceCreateInfo &info);

/// Collects the layer's warnings and errors from now on. If there have been any
/// when the process exits, they are printed and its status is 1.
Status watchValidation(VkInstance instance);

/// The messages since the last call, as a failure. Safe from any thread.
Status takeValidationMessages();

} // namespace sluice::runtime::vulkan

#endif // SLUICE_LIB_RUNTIME_BACKENDS_VULKAN_VALIDATION_H
