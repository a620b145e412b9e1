//===- Program.cpp - The runtime's side of loaded code --------------------===//

#include "sluice/Runtime/Program.h"
#include "DeviceState.h"
#include "ProgramState.h"

using namespace sluice;
using namespace sluice::runtime;

Status ProgramState::loadKernel(SluiceDevice &device,
                                const SluiceKernel &kernel, void *&loaded) {
  if (!kernel.code)
    return invalidArgument("kernel '", getName(kernel), "' has no code");
  if (kernel.format != device.info.kernelFormat)
    return makeError(StatusCode::Unsupported, "kernel '", getName(kernel),
                     "' has format ", kernel.format, ", but ", device.name,
                     " runs format ", device.info.kernelFormat);

  std::lock_guard lock(loadMutex);
  if (const LoadedKernel *known = findKernel(device, kernel)) {
    loaded = known->handle;
    return {};
  }
  SLUICE_TRY(device.call<&SluiceBackend::kernelLoad>(
      concat("loading kernel '", getName(kernel), "'").c_str(), &kernel,
      &loaded));
  kernels.insert(kernel.index, {&device, kernel.index, kernel.code, loaded});
  return {};
}

ProgramState::~ProgramState() {
  if (Process::isForkedChild())
    return;
  // After a driver's error the work will never run, and the stream's own
  // waiters get that error.
  lastUses.forEach([](Point use) {
    if (!use.stream->hasCompleted(use.ticket))
      (void)use.stream->drain();
  });
  kernels.forEach([](const LoadedKernel &kernel) {
    kernel.device->unloadKernel(kernel.handle);
  });
}

Program::Program() : state(std::make_unique<ProgramState>()) {}

Program::~Program() = default;
