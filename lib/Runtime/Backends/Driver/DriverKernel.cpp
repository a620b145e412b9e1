//===- DriverKernel.cpp - A loaded PTX or AMD kernel ----------------------===//

#include "Backends/Driver/DriverKernel.h"
#include "Backends/Driver/Matmul.h"
#include "Errors.h"

#include <cstring>

using namespace sluice;
using namespace sluice::runtime;
using namespace sluice::runtime::driver;

static Status checkInterface(const SluiceKernel &kernel) {
  const SluiceDeviceInterface *interface = kernel.deviceInterface;
  if (!kernel.name || !interface)
    return invalidArgument("a kernel of device code needs a name and an "
                           "interface");
  size_t count = interface->bufferCount + interface->scalarCount +
                 (interface->faultCount != 0 ? 2 : 0);
  if (count > DriverKernel::kMaxParameters)
    return makeError(StatusCode::Unsupported, "it has ", count,
                     " parameters, and the limit is ",
                     DriverKernel::kMaxParameters);
  return interface->matmul ? checkMatmul(*interface) : Status();
}

static Result<void *> retainModule(Context &context,
                                   const SluiceKernel &kernel) {
  std::lock_guard lock(context.moduleMutex);
  auto known = context.modules.find(kernel.code);
  if (known == context.modules.end()) {
    SLUICE_TRY_ASSIGN(void *module, context.driver.loadModule(kernel));
    known = context.modules.insert({kernel.code, {module, 0}}).first;
  }
  ++known->second.kernels;
  return known->second.native;
}

Result<std::unique_ptr<DriverKernel>>
DriverKernel::load(Context &context, const SluiceKernel &kernel) {
  SLUICE_TRY(checkInterface(kernel));
  ContextScope scope(context);
  SLUICE_TRY(scope.getStatus());
  SLUICE_TRY_ASSIGN(void *module, retainModule(context, kernel));
  std::unique_ptr<DriverKernel> loaded(new DriverKernel(context, kernel));
  Driver &driver = context.driver;
  SLUICE_TRY(driver.check(
      driver.moduleGetFunction(&loaded->function, module, kernel.name)));
  SLUICE_TRY(driver.check(driver.functionGetAttribute(
      &loaded->maxThreads, driver.constants.functionMaxThreads,
      loaded->function)));
  return loaded;
}

DriverKernel::~DriverKernel() {
  std::lock_guard lock(context.moduleMutex);
  auto module = context.modules.find(code);
  if (--module->second.kernels != 0)
    return;
  context.defer(context.release(
      [&] { return context.driver.moduleUnload(module->second.native); }));
  context.modules.erase(module);
}

Status DriverKernel::checkLaunch(const SluiceLaunch &launch) const {
  auto refuse = [&](const auto &...cause) {
    return invalidArgument("'", launch.kernel->name, "' ", cause...);
  };
  size_t expected = interface.bufferCount * sizeof(SluiceBufferArgument) +
                    interface.scalarCount * sizeof(uint64_t);
  if (launch.argumentsSize != expected) [[unlikely]]
    return refuse("takes ", expected, " bytes of arguments, but got ",
                  launch.argumentsSize);

  int64_t threads = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    int64_t grid = launch.grid[axis], block = launch.block[axis];
    char name = "xyz"[axis];
    if (block < 1 || block > context.maxBlock[axis]) [[unlikely]]
      return refuse("has blocks of ", block, " threads along ", name,
                    ", but the device takes 1 to ", context.maxBlock[axis]);
    if (grid > context.maxGrid[axis]) [[unlikely]]
      return refuse("has ", grid, " blocks along ", name,
                    ", but the device takes at most ", context.maxGrid[axis]);
    int64_t limit = context.driver.constants.maxThreadsPerAxis;
    if (grid * block > limit) [[unlikely]]
      return refuse("has ", grid * block, " threads along ", name,
                    ", but the device takes at most ", limit);
    threads *= block;
  }
  if (threads > maxThreads) [[unlikely]]
    return refuse("has blocks of ", threads,
                  " threads, but the device can run it with at most ",
                  maxThreads);
  return {};
}

std::span<uint64_t> DriverKernel::pack(const SluiceLaunch &launch,
                                       Parameters &parameters) const {
  size_t count = 0;
  const auto *buffers =
      static_cast<const SluiceBufferArgument *>(launch.arguments);
  for (; count < interface.bufferCount; ++count)
    parameters[count] =
        reinterpret_cast<uintptr_t>(buffers[count].base) +
        buffers[count].offset * interface.buffers[count].elementSize;
  if (interface.scalarCount != 0)
    std::memcpy(&parameters[count], buffers + count,
                interface.scalarCount * sizeof(uint64_t));
  return {parameters.data(),
          count + interface.scalarCount + (canFail() ? 2 : 0)};
}

Status DriverKernel::launch(DriverStream &stream, SluiceTicket ticket,
                            const SluiceLaunch &launch) const {
  SLUICE_TRY(checkLaunch(launch));
  ContextScope scope(context);
  SLUICE_TRY(scope.getStatus());

  Parameters storage;
  std::span<uint64_t> parameters = pack(launch, storage);
  if (canFail()) {
    SLUICE_TRY_ASSIGN(void *record, stream.log.getFaultRecord());
    parameters.end()[-2] = reinterpret_cast<uintptr_t>(record);
    parameters.back() = stream.log.getNextToken();
  } else if (interface.matmul) {
    SLUICE_TRY_ASSIGN(bool done,
                      tryBlas(stream, *interface.matmul, parameters));
    if (done)
      return {};
  }

  Driver &driver = context.driver;
  ParameterBuffer buffer(driver.constants, parameters);
  SLUICE_TRY(driver.check(driver.launchKernel(
      function, launch.grid[0], launch.grid[1], launch.grid[2], launch.block[0],
      launch.block[1], launch.block[2], /*sharedBytes=*/0, stream.native,
      /*parameters=*/nullptr, buffer.getExtra())));
  if (canFail()) {
    stream.log.addLaunch(ticket, interface);
    stream.limitBacklog(ticket);
  }
  return {};
}
