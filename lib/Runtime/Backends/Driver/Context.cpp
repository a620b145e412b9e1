//===- Context.cpp - An open CUDA or HIP device ---------------------------===//

#include "Backends/Driver/Context.h"
#include "Errors.h"

using namespace sluice;
using namespace sluice::runtime::driver;

Result<Context *> Context::open(Platform &platform, int32_t index) {
  Driver &driver = *platform.driver;
  int device = 0;
  SLUICE_TRY(driver.check(driver.deviceGet(&device, index)));
  std::array<int, 3> maxGrid{}, maxBlock{};
  for (size_t axis = 0; axis < 3; ++axis) {
    SLUICE_TRY(driver.check(driver.deviceGetAttribute(
        &maxGrid[axis], driver.constants.attributeMaxGrid[axis], device)));
    SLUICE_TRY(driver.check(driver.deviceGetAttribute(
        &maxBlock[axis], driver.constants.attributeMaxBlock[axis], device)));
  }

  void *native = nullptr;
  SLUICE_TRY(driver.check(driver.retainContext(&native, device)));
  // NOLINTNEXTLINE(modernize-make-unique): it cannot name fields.
  std::unique_ptr<Context> context(new Context{.platform = platform,
                                               .driver = driver,
                                               .device = device,
                                               .native = native,
                                               .maxGrid = maxGrid,
                                               .maxBlock = maxBlock});
  // HIP has a level below the default, which Sluice does not use.
  int least = 0;
  SLUICE_TRY(driver.check(context->call(&Driver::getPriorityRange, &least,
                                        &context->mostUrgentPriority)));
  platform.contexts[index] = context.get();
  return context.release();
}

void Context::defer(Code code) {
  if (code.ok())
    return;
  std::lock_guard lock(deferredMutex);
  joinFailure(deferredFailures,
              driver.check(code).withContext("an earlier clean-up failed"));
}

Status Context::takeDeferredFailures() {
  std::lock_guard lock(deferredMutex);
  return std::exchange(deferredFailures, {});
}
