//===- Suppressions.cpp - What the sanitizers must not report -------------===//

#include "Runtime/Harness/Suppressions.h"

#include <cstdlib>
#include <cstring>
#include <unistd.h>

static const pid_t firstProcess = getpid();
static bool ignoresVulkanDriver = false;

void sluice::runtime::ignoreLeaksOfVulkanDriver() {
  ignoresVulkanDriver = true;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

/// A forked child lacks the threads whose stacks held the rest.
extern "C" int __lsan_is_turned_off() { return getpid() != firstProcess; }

/// At exit the validation layer forgets the objects behind the handles that
/// Sluice keeps for good.
extern "C" const char *__lsan_default_suppressions() {
  const char *mode = std::getenv("SLUICE_INTERNAL_VULKAN");
  if (!ignoresVulkanDriver && !(mode && std::strstr(mode, "validate")))
    return "";
  return "leak:libvulkan_lvp.so\nleak:libVkLayer_\nleak:libLLVM-\n";
}

extern "C" const char *__lsan_default_options() {
  return "print_suppressions=0";
}

/// Lavapipe is not instrumented, so its threads' use of futexes is not seen.
extern "C" const char *__tsan_default_suppressions() {
  return "race:libvulkan_lvp.so\n";
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
