//===- KernelCompiler.cpp - From a kernel to a GPU's code -----------------===//

#include "Native/GPUTarget.h"
#include "sluice/Conversion/LLVMErrors.h"
#include "sluice/Support/Strings.h"

#include "mlir/ExecutionEngine/OptUtils.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Config/Targets.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace mlir;
using namespace sluice;
using namespace sluice::lowering;

KernelCompiler::KernelCompiler(const GPUTarget &target) : target(target) {}
KernelCompiler::~KernelCompiler() = default;

Status KernelCompiler::createMachine() {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
#define SLUICE_INITIALIZE(name)                                                \
  LLVMInitialize##name##TargetInfo();                                          \
  LLVMInitialize##name##Target();                                              \
  LLVMInitialize##name##TargetMC();                                            \
  LLVMInitialize##name##AsmPrinter()
#if LLVM_HAS_NVPTX_TARGET
    SLUICE_INITIALIZE(NVPTX);
#endif
#if LLVM_HAS_AMDGPU_TARGET
    SLUICE_INITIALIZE(AMDGPU);
#endif
#undef SLUICE_INITIALIZE
  });

  llvm::Triple triple(target.triple);
  std::string unused;
  const llvm::Target *backend =
      llvm::TargetRegistry::lookupTarget(triple, unused);
  if (!backend)
    return {
        StatusCode::Unavailable,
        concat("this build's LLVM cannot generate code for ", target.triple)};
  machine.reset(backend->createTargetMachine(
      triple, target.processor, target.features, {}, std::nullopt));
  return {};
}

static bool isUndefined(const llvm::GlobalValue &global) {
  return global.isDeclaration() && !global.use_empty() &&
         !global.getName().starts_with("llvm.") &&
         global.getName() != "vprintf";
}

/// Links in the functions that `module` calls, and no others.
Status KernelCompiler::linkMathLibrary(llvm::Module &module) {
  auto refuse = [&](const std::string &cause) {
    return Status(StatusCode::Unavailable,
                  concat("cannot load ", mathLibraryPath, ": ", cause));
  };
  if (!mathLibrary) {
    SLUICE_TRY_ASSIGN(mathLibraryPath, target.mathLibrary->find());
    auto file = llvm::MemoryBuffer::getFile(mathLibraryPath);
    if (!file)
      return refuse(file.getError().message());
    mathLibrary = std::move(*file);
  }
  auto library = llvm::getLazyBitcodeModule(*mathLibrary, module.getContext());
  if (!library)
    return refuse(toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library),
                                llvm::Linker::LinkOnlyNeeded))
    return refuse("it does not link");
  return {};
}

Result<std::string> KernelCompiler::generateCode(llvm::Module &module,
                                                 const DeviceKernel &kernel) {
  module.setTargetTriple(machine->getTargetTriple());
  if (llvm::any_of(module, isUndefined))
    SLUICE_TRY(linkMathLibrary(module));

  llvm::Function &entry = *module.getFunction(kernel.name);
  for (llvm::GlobalObject &global : module.global_objects())
    if (&global != &entry && !global.isDeclaration())
      global.setLinkage(llvm::GlobalValue::InternalLinkage);
  for (llvm::Function &function : module) {
    // The library's own would hide the machine's.
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
  }
  entry.setConvergent();
  entry.setDoesNotThrow();
  auto block = gpu::GPUFuncOp(kernel.function).getKnownBlockSize();
  target.configure(entry, block ? llvm::product_of(*block, int64_t(1)) : 0);

  auto fail = [](const auto &...cause) {
    return Status(StatusCode::Unsupported, concat(cause...));
  };
  auto optimize =
      makeOptimizingTransformer(/*optLevel=*/2, /*sizeLevel=*/0, machine.get());
  if (llvm::Error error = optimize(&module))
    return fail(toString(std::move(error)));
  for (const llvm::GlobalValue &global : module.global_values())
    if (isUndefined(global))
      return fail(mathLibraryPath, " does not define ", global.getName());

  SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, target.outputKind))
    return fail("LLVM cannot write code for ", target.processor);
  passes.run(module);
  return std::string(output);
}

FailureOr<std::string> KernelCompiler::compile(const DeviceKernel &kernel) {
  Location loc = kernel.function->getLoc();
  auto refuse = [&] {
    return emitError(loc) << "cannot compile for " << target.processor << ": ";
  };
  if (kernel.workgroupBytes > target.maxWorkgroupBytes)
    return refuse() << "this kernel has " << kernel.workgroupBytes
                    << " bytes of workgroup memory, and the limit is "
                    << target.maxWorkgroupBytes;
  if (Status status = machine ? Status() : createMachine(); !status.ok())
    return refuse() << status.message();

  OwningOpRef<ModuleOp> lowered =
      lowerKernel(kernel, target, machine->createDataLayout());
  if (!lowered)
    return failure();
  std::string errors;
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  collectLLVMErrors(context, errors);
  std::unique_ptr<llvm::Module> module = translateAndVerify(*lowered, context);
  if (!module)
    return failure();

  Result<std::string> code = generateCode(*module, kernel);
  if (!errors.empty())
    return refuse() << errors;
  if (code.ok())
    code = target.package(std::move(*code));
  if (!code.ok())
    return refuse() << code.status().message();
  return std::move(*code);
}
