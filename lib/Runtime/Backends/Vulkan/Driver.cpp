//===- Driver.cpp - The Vulkan API, and its errors as statuses ------------===//
//
// This holds the backend's own copy of volk. Its symbols are hidden, so an
// application that has another copy keeps its instance and its functions.
//
//===----------------------------------------------------------------------===//

#define VOLK_IMPLEMENTATION
#include "Backends/Vulkan/Driver.h"

using namespace sluice;
using namespace sluice::runtime;

Status vulkan::makeDriverError(const char *function, VkResult result) {
  auto describe = [&](StatusCode code, const std::string &cause) {
    return makeError(code, cause, " (", function, ')');
  };
  switch (result) {
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return describe(StatusCode::OutOfMemory, "out of host memory");
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    return describe(StatusCode::OutOfMemory, "out of device memory");
  case VK_ERROR_TOO_MANY_OBJECTS:
    return describe(StatusCode::OutOfMemory, "too many objects");
  case VK_ERROR_DEVICE_LOST:
    return describe(StatusCode::DriverError, "the device was lost");
  case VK_ERROR_INCOMPATIBLE_DRIVER:
    return describe(StatusCode::Unavailable, "no Vulkan driver was found");
  case VK_ERROR_INITIALIZATION_FAILED:
    return describe(StatusCode::Unavailable, "the driver failed to start");
  case VK_ERROR_LAYER_NOT_PRESENT:
    return describe(StatusCode::Unavailable, "a layer is not installed");
  default:
    return describe(StatusCode::DriverError,
                    concat("VkResult ", static_cast<int>(result)));
  }
}
