//===- Compiler.cpp - From MLIR to an executable --------------------------===//

#include "sluice/JIT/Compiler.h"

#include "Compilation.h"
#include "LoadedObject.h"
#include "ObjectEmitter.h"

#include "sluice/Conversion/Passes.h"
#include "sluice/Support/Strings.h"

using namespace mlir;
using namespace sluice;

static Result<Target> chooseTarget(runtime::Device device,
                                   const CompileOptions &options) {
  Result<Target> own = getTargetFor(device.getType(), device.getKernelFormat(),
                                    device.getArchitecture());
  if (!own.ok())
    return own.status().withContext("cannot compile for " + device.str());
  if (!options.target)
    return own;
  if (options.target->deviceType == own->deviceType)
    return *options.target;
  return Status(StatusCode::InvalidArgument,
                concat("code for the target '", options.target->str(),
                       "' cannot run on the device ", device.str()));
}

/// The processor that `target` names for kernels that are host code, if any.
static StringRef getProcessor(const Target &target, runtime::Device device) {
  StringRef architecture = target.architecture;
  if (device.getKernelFormat() != SLUICE_KERNEL_FORMAT_HOST)
    return "";
  return target.deviceType == kPluginTarget ? architecture.split(':').second
                                            : architecture;
}

Result<Executable> sluice::compile(std::string_view source,
                                   runtime::Device device,
                                   const CompileOptions &options) {
  SLUICE_TRY_ASSIGN(Target target, chooseTarget(device, options));
  SLUICE_TRY_ASSIGN(std::unique_ptr<llvm::TargetMachine> machine,
                    createHostMachine(getProcessor(target, device)));
  SLUICE_TRY(checkHostCanRun(*machine));

  Compilation compilation(options, *machine);
  SLUICE_TRY_ASSIGN(Signature signature, compilation.read(source));
  SLUICE_TRY_ASSIGN(auto module, compilation.lower(target));
  SLUICE_TRY_ASSIGN(auto object, compilation.emitObject(*module));
  SLUICE_TRY_ASSIGN(
      std::shared_ptr<void> entry,
      loadObject(std::move(object), kEntryPrefix + signature.name));
  return Executable(std::move(signature), device, std::move(entry));
}
