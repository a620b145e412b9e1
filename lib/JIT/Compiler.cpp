//===- Compiler.cpp - From MLIR to an executable --------------------------===//

#include "sluice/JIT/Compiler.h"

#include "Dialects.h"
#include "Entry.h"
#include "LoadedObject.h"
#include "ObjectEmitter.h"
#include "RecursionGuard.h"
#include "Source.h"

#include "sluice/Conversion/Passes.h"
#include "sluice/Support/Strings.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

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

static LogicalResult lower(ModuleOp module, const Target &target) {
  PassManager manager(module.getContext());
  manager.addPass(createSymbolDCEPass());
  buildSluicePipeline(manager, target);
  return manager.run(module);
}

Result<Executable> sluice::compile(std::string_view source,
                                   runtime::Device device,
                                   const CompileOptions &options) {
  SLUICE_TRY_ASSIGN(Target target, chooseTarget(device, options));
  SLUICE_TRY_ASSIGN(std::unique_ptr<llvm::TargetMachine> machine,
                    createHostMachine(getProcessor(target, device)));

  DialectRegistry registry;
  registerInputDialects(registry);
  // A pool of threads would compete with the runtime's workers.
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  Source input(context, options);
  OwningOpRef<ModuleOp> module = input.parse(source);
  if (!module)
    return input.getFailure();

  FailureOr<Signature> signature = prepareEntry(*module, options.entry);
  if (failed(signature))
    return input.getFailure();
  guardRecursion(*module);
  if (failed(lower(*module, target)))
    return input.getFailure();

  std::unique_ptr<llvm::MemoryBuffer> object = emitObject(*module, *machine);
  if (!object)
    return input.getFailure();
  SLUICE_TRY_ASSIGN(
      std::shared_ptr<void> entry,
      loadObject(std::move(object), kEntryPrefix + signature->name));
  return Executable(std::move(*signature), device, std::move(entry));
}
