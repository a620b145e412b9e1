//===- GenerateGPUKernels.cpp - Dispatches to GPU kernels -----------------===//

#include "FusedNests.h"
#include "GPU/Matmul.h"
#include "GPU/ThreadEmitter.h"
#include "KernelModule.h"
#include "SplitReduction.h"
#include "Utils.h"
#include "sluice/Codegen/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace sluice {
#define GEN_PASS_DEF_GENERATEGPUKERNELSPASS
#include "sluice/Codegen/Passes.h.inc"
} // namespace sluice

using namespace mlir;
using namespace sluice;
using namespace sluice::gpugen;
using linalg::LinalgOp;

/// The work that one chunk of a split reduction gives a block.
static constexpr int64_t kChunkWork = 1 << 15;

static void launchNest(ImplicitLocOpBuilder &builder, const LoopNest &nest,
                       Value stream, const Processor &processor,
                       KernelModule &kernels, bool mayBeMatmul) {
  Schedule schedule = Schedule::get(nest, processor);
  ThreadEmitter emitter(builder, nest, schedule, processor);
  kernels.launch(
      builder, stream, schedule.numBlocks, processor.threads, nest.getWork(),
      [&] {
        switch (schedule.kind) {
        case Schedule::Kind::Pointwise:
          return emitPointwise(emitter);
        case Schedule::Kind::Reduction:
          return emitReduction(emitter);
        case Schedule::Kind::Contraction:
          return emitContraction(emitter);
        }
      },
      mayBeMatmul ? matchMatmul(emitter) : std::nullopt);
}

/// Only a view of bytes can move a buffer off a 16-byte boundary.
static bool mayLoseAlignment(Operation *op) {
  auto view = dyn_cast<memref::ViewOp>(op);
  return view && getConstantIntValue(view.getByteShift()).value_or(1) % 16 != 0;
}

namespace {
struct GenerateGPUKernelsPass
    : sluice::impl::GenerateGPUKernelsPassBase<GenerateGPUKernelsPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

void GenerateGPUKernelsPass::runOnOperation() {
  ModuleOp module = getOperation();
  if (!llvm::is_contained({64, 128, 256}, threads.getValue()) ||
      !llvm::isPowerOf2_32(subgroupSize) || subgroupSize > threads) {
    emitError(module.getLoc(), "a block has 64, 128 or 256 threads, and a "
                               "subgroup a power of two of them");
    return signalPassFailure();
  }
  Processor processor{threads, subgroupSize, software,
                      !containsOp(module, mayLoseAlignment)};

  for (DispatchOp dispatch : collectOps<DispatchOp>(module))
    if (dispatch->hasAttr(kFusedAttr) && failed(splitDispatch(dispatch)))
      return signalPassFailure();

  KernelModule kernels(module);
  for (LinalgOp op : collectOps<LinalgOp>(module)) {
    if (fillsDispatch(op)) {
      bool mayBeMatmul = describeMatmuls && op.hasOnlyProjectedPermutations();
      replaceWithNests(op, kChunkWork,
                       [&](ImplicitLocOpBuilder &builder, const LoopNest &nest,
                           Value stream) {
                         launchNest(builder, nest, stream, processor, kernels,
                                    mayBeMatmul);
                       });
    } else if (isInKernel(op)) {
      IRRewriter rewriter(op);
      if (failed(linalg::linalgOpToLoops(rewriter, op))) {
        emitError(op.getLoc())
            << "cannot lower '" << op->getName() << "' to loops";
        return signalPassFailure();
      }
      rewriter.eraseOp(op);
    }
  }
  for (DispatchOp dispatch : collectOps<DispatchOp>(module))
    kernels.outlineSerial(dispatch);
}
