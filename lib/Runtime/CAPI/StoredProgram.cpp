//===- StoredProgram.cpp - Loading and calling a stored program -----------===//

#include "sluice/Runtime/StoredProgram.h"
#include "CAPI/Boundary.h"
#include "Errors.h"

#include "sluice/Runtime/Invoke.h"
#include "sluice/Support/Target.h"

#include <atomic>
#include <cstring>
#include <mutex>

using namespace sluice;
using namespace sluice::runtime;

namespace {
struct LoadedProgram {
  /// Why it cannot be called. The rest is then empty.
  Status refusal;
  Signature signature;
  Program program;
};
} // namespace

/// At exit, a program's kernels are left for the driver to free. The
/// destructors of libraries run after drivers have shut down, and unloading any
/// earlier would pull code from under static destructors and other threads.
static std::atomic<bool> isExiting = false;

static int64_t getProcessorLevel() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return 1 + int(__builtin_cpu_supports("x86-64-v2") != 0) +
         int(__builtin_cpu_supports("x86-64-v3") != 0) +
         int(__builtin_cpu_supports("x86-64-v4") != 0);
#else
  return 1;
#endif
}

static Status checkCompatible(const SluiceProgram &stored) {
  if (stored.abiVersion < kOldestABIVersion ||
      stored.abiVersion > SLUICE_ABI_VERSION)
    return failedPrecondition(
        "the program was compiled for ABI version ", stored.abiVersion,
        ", but this libsluice_runtime has version ", SLUICE_ABI_VERSION, ": ",
        stored.abiVersion > SLUICE_ABI_VERSION ? "use a newer runtime"
                                               : "compile the program again");
  if (stored.processorLevel > getProcessorLevel())
    return makeError(StatusCode::Unsupported, "'", stored.name,
                     "' was compiled for x86-64-v", stored.processorLevel,
                     ", which this processor lacks");
  return {};
}

static Parameter readParameter(const SluiceParameter &stored) {
  Parameter parameter;
  parameter.kind = Parameter::Kind(stored.kind);
  parameter.elementType = ElementType(stored.elementType);
  parameter.space = MemorySpace(stored.space);
  parameter.shape.assign(std::span(stored.shape, stored.rank));
  if (stored.layout) {
    parameter.layout = Parameter::Layout{stored.layout[0], {}};
    parameter.layout->strides.assign(std::span(stored.layout + 1, stored.rank));
  }
  parameter.isWritten = stored.isWritten != 0;
  parameter.typeName = stored.typeName;
  parameter.location = stored.location;
  return parameter;
}

void sluice_program_load(SluiceProgram *program) {
  auto *loaded = new LoadedProgram{checkCompatible(*program), {}, {}};
  program->state = loaded;
  if (!loaded->refusal.ok())
    return;
  Signature &signature = loaded->signature;
  signature.name = program->name;
  signature.location = program->location;
  for (int64_t i = 0; i < program->argumentCount + program->resultCount; ++i)
    (i < program->argumentCount ? signature.arguments : signature.results)
        .push_back(readParameter(*program->parameters[i]));
}

void sluice_program_unload(SluiceProgram *program) {
  if (!isExiting)
    delete static_cast<LoadedProgram *>(std::exchange(program->state, nullptr));
}

static Result<ArrayView> importArgument(const Signature &signature,
                                        size_t position, void *value,
                                        Device device) {
  const Parameter &parameter = signature.arguments[position];
  if (parameter.kind == Parameter::Kind::Scalar)
    return ArrayView::getDense(parameter.elementType, {}, MemorySpace::Host,
                               value);
  const auto *array = static_cast<const SluiceArray *>(value);
  Result<ArrayView> view = importArray(array);
  if (!view.ok())
    return signature.refuse(position, view.status().message());
  if (array->device && array->device != device.getHandle())
    return signature.refuse(position,
                            concat("is on ", Device(array->device).str(),
                                   ", and not on ", device.str()));
  return view;
}

static void exportResults(const Signature &signature, Results results,
                          SluiceDevice *device, void *const *places) {
  SmallArray<Owner, 4> owners(signature.results.size());
  for (size_t i = 0; i < owners.size(); ++i) {
    const ArrayView &view = results.views[i];
    if (signature.results[i].kind == Parameter::Kind::Scalar) {
      if (view.elementType == ElementType::I1)
        *view.base &= std::byte(1);
      std::memcpy(places[i], view.base, getByteSize(view.elementType));
      continue;
    }
    if (results.buffers[i].data())
      owners[i] = std::make_shared<Buffer>(std::move(results.buffers[i]));
    for (size_t j = 0; j < i && !owners[i]; ++j)
      if (results.views[j].allocation == view.allocation)
        owners[i] = owners[j];
    std::optional<Device> holder =
        owners[i] ? owners[i]->getDevice() : std::nullopt;
    *static_cast<SluiceArray *>(places[i]) =
        exportArray(view, holder ? holder->getHandle() : device, owners[i]);
  }
}

static Status call(const SluiceProgram &stored, SluiceDevice *handle,
                   void *const *values) {
  auto *loaded = static_cast<LoadedProgram *>(stored.state);
  if (!loaded)
    return failedPrecondition("the program was called before its library's "
                              "constructors ran, or after its destructors");
  SLUICE_TRY(loaded->refusal);
  const Signature &signature = loaded->signature;
  if (!handle)
    return invalidArgument("the device of '", signature.name, "' is null");
  Device device(handle);
  if (stored.deviceType != device.getType() &&
      stored.deviceType != kPluginTarget)
    return invalidArgument("'", signature.name, "' was compiled for ",
                           stored.deviceType, ", and cannot run on ",
                           device.str());

  SmallArray<ArrayView, 4> arguments(signature.arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    SLUICE_TRY_ASSIGN(arguments[i],
                      importArgument(signature, i, values[i], device));
  }
  void *const *places = values + arguments.size();
  for (size_t i = 0; i < signature.results.size(); ++i)
    if (!places[i])
      return invalidArgument("the place for result ", i, " of '",
                             signature.name, "' is null");

  static std::once_flag once;
  std::call_once(once, [] { std::atexit([] { isExiting = true; }); });
  SLUICE_TRY_ASSIGN(Results results, invoke(loaded->program, stored.entry,
                                            signature, device, arguments));
  exportResults(signature, std::move(results), handle, places);
  return {};
}

int32_t sluice_program_call(const SluiceProgram *program, SluiceDevice *device,
                            void *const *values) {
  return report(call(*program, device, values));
}
