//===- SluiceToCPU.cpp - The convert-sluice-to-cpu pass -------------------===//

#include "Lowering.h"
#include "sluice/Codegen/Passes.h"
#include "sluice/Conversion/Passes.h"

#include "mlir/Pass/PassManager.h"

namespace sluice {
#define GEN_PASS_DEF_CONVERTSLUICETOCPUPASS
#include "sluice/Conversion/Passes.h.inc"
} // namespace sluice

using namespace mlir;
using namespace sluice;
using namespace sluice::lowering;

namespace {
struct ConvertSluiceToCPU
    : sluice::impl::ConvertSluiceToCPUPassBase<ConvertSluiceToCPU> {
  using Base::Base;

  OpPassManager getKernelPipeline() const {
    OpPassManager passes(ModuleOp::getOperationName());
    buildCPUKernelPipeline(passes, architecture);
    return passes;
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    getKernelPipeline().getDependentDialects(registry);
    getLoweringDialects(registry);
  }

  void runOnOperation() override {
    OpPassManager kernelPipeline = getKernelPipeline();
    if (failed(runPipeline(kernelPipeline, getOperation())) ||
        failed(lowerToLLVM(getOperation(), {"cpu", emitHostKernels})))
      signalPassFailure();
  }
};
} // namespace
