//===- LoaderStub.c - A libvulkan.so.1 that asks the test -----------------===//
//
// Once this library is loaded, its name stands for it in the whole process.
//
//===----------------------------------------------------------------------===//

#include <vulkan/vulkan.h>

PFN_vkGetInstanceProcAddr lookUp;

// NOLINTNEXTLINE(readability-identifier-naming)
PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance,
                                         const char *pName) {
  return lookUp(instance, pName);
}
