//===- Compilation.cpp - The steps from source to object code -------------===//

#include "Compilation.h"

#include "Entry.h"
#include "ObjectEmitter.h"
#include "PassTracer.h"
#include "RecursionGuard.h"

#include "sluice/Conversion/LLVMErrors.h"
#include "sluice/Conversion/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"

using namespace mlir;
using namespace sluice;
using runtime::trace::Span;

Compilation::Compilation(const CompileOptions &options,
                         llvm::TargetMachine &machine)
    : options(options), machine(machine), source(context.get(), options) {
  llvmContext.setDiscardValueNames(true);
  collectLLVMErrors(llvmContext, llvmErrors);
}

Span Compilation::begin(std::string_view stage) const {
  if (options.onProgress)
    options.onProgress(stage);
  return {"compile", stage};
}

Result<Signature> Compilation::read(StringRef contents) {
  Span stage = begin("reading the program");
  context.charge(contents);
  module = source.parse(contents);
  if (!module)
    return source.getFailure();
  FailureOr<Signature> signature = prepareEntry(*module, options.entry);
  if (failed(signature))
    return source.getFailure();
  return std::move(*signature);
}

Result<std::unique_ptr<llvm::Module>>
Compilation::lower(const Target &target,
                   std::unique_ptr<PassInstrumentation> observer) {
  SLUICE_TRY(checkArchitecture(target));
  Span stage = begin("generating kernels");
  guardRecursion(*module);
  PassManager manager(&context.get());
  // Verifying after every pass would be a tenth of a JIT compile. Bufferization
  // and lowering verify what they are given.
  manager.enableVerifier(observer != nullptr);
  if (observer)
    manager.addInstrumentation(std::move(observer));
  if (runtime::trace::isRunning())
    manager.addInstrumentation(createPassTracer());
  manager.addPass(createSymbolDCEPass());
  buildSluicePipeline(manager, target, options.pipeline);
  if (succeeded(manager.run(*module)))
    if (auto translated = translate(*module, llvmContext, machine)) {
      context.allowReuse();
      return translated;
    }
  return source.getFailure();
}

Result<std::unique_ptr<llvm::MemoryBuffer>>
Compilation::emitObject(llvm::Module &lowered) {
  {
    Span stage = begin("optimizing");
    optimize(lowered, machine);
  }
  Span stage = begin("generating machine code");
  auto object = llvm::orc::SimpleCompiler(machine)(lowered);
  if (!object)
    llvmErrors += toString(object.takeError());
  if (llvmErrors.empty())
    return std::move(*object);
  module->emitError("code generation failed: ") << llvmErrors;
  return source.getFailure();
}
