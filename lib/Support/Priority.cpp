//===- Priority.cpp - Stream priority rules -------------------------------===//

#include "sluice/Support/Priority.h"

using namespace sluice;

PriorityRange sluice::getWidestPriorityRange(std::string_view deviceType) {
  // HIP has a third level below the default, which is not exposed. Vulkan
  // guarantees only two.
  if (deviceType == "hip" || deviceType == "vulkan")
    return {-1};
  return {kMostUrgentPriority};
}
