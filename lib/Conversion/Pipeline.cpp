//===- Pipeline.cpp - The whole way from a program to LLVM ----------------===//

#include "Targets.h"
#include "sluice/Codegen/Passes.h"
#include "sluice/Conversion/Passes.h"
#include "sluice/Dialect/Passes.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace sluice;

namespace {
/// Building a pipeline cannot fail, so this reports the error when it runs.
struct RefuseTarget : PassWrapper<RefuseTarget, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RefuseTarget)

  explicit RefuseTarget(std::string message) : message(std::move(message)) {}

  void runOnOperation() override {
    emitError(UnknownLoc::get(&getContext()), message);
    signalPassFailure();
  }

  std::string message;
};

struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<std::string> target{
      *this, "target",
      llvm::cl::desc("The target, such as cpu or cpu:x86-64-v3"),
      llvm::cl::init("cpu")};
};
} // namespace

void sluice::buildSluicePipeline(OpPassManager &passes, const Target &target) {
  std::unique_ptr<Pass> conversion = lowering::createConversionPass(target);
  if (!conversion)
    return passes.addPass(std::make_unique<RefuseTarget>(
        "target '" + target.str() + "' is not supported by this build"));
  buildFrontendPipeline(passes);
  passes.addPass(createLegalizePrioritiesPass({.target = target.str()}));
  passes.addPass(std::move(conversion));
}

void sluice::registerSluicePipeline() {
  PassPipelineRegistration<PipelineOptions>(
      "sluice-pipeline", "Compile a program to the LLVM dialect for a target",
      [](OpPassManager &passes, const PipelineOptions &options) {
        Result<Target> target = Target::parse(options.target.getValue());
        if (target.ok())
          return buildSluicePipeline(passes, *target);
        passes.addPass(std::make_unique<RefuseTarget>(
            std::string(target.status().message())));
      });
}
