//===- GenerateCPUKernels.cpp - Dispatches to CPU kernels -----------------===//

#include "CPU/TileEmitter.h"
#include "KernelModule.h"
#include "SplitReduction.h"
#include "Utils.h"
#include "sluice/Codegen/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace sluice {
#define GEN_PASS_DEF_GENERATECPUKERNELSPASS
#include "sluice/Codegen/Passes.h.inc"
} // namespace sluice

using namespace mlir;
using namespace sluice;
using namespace sluice::cpu;
using linalg::LinalgOp;

/// Launches `nest` on `stream`, one block a tile.
static void launchNest(ImplicitLocOpBuilder &builder, const LoopNest &nest,
                       Value stream, const Processor &processor,
                       KernelModule &kernels) {
  Schedule schedule = Schedule::get(nest, processor, /*mayPack=*/true);
  Value tiles = schedule.numTiles.materialize(builder);
  Value work = nest.getWork().materialize(builder);
  auto dispatch = DispatchOp::create(builder, stream);
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(dispatch.getBody());
    Index tile;
    if (!schedule.numTiles.is(1))
      tile =
          Index(builder,
                gpu::BlockIdOp::create(builder, gpu::Dimension::x).getResult());
    emitTile(builder, nest, schedule, tile);
  }
  kernels.outline(dispatch, tiles, /*threads=*/1, work);
}

/// Replaces `dispatch`, which holds just `op`, with launches.
static void launchInParallel(DispatchOp dispatch, LinalgOp op,
                             const Processor &processor,
                             KernelModule &kernels) {
  ImplicitLocOpBuilder builder(op.getLoc(), dispatch);
  Value stream = dispatch.getStream();
  LoopNest nest = LoopNest::get(builder, op);
  if (auto split = splitReduction(builder, nest, stream, kTileWork)) {
    launchNest(builder, split->partial, stream, processor, kernels);
    launchNest(builder, split->combine, stream, processor, kernels);
    for (Value buffer : split->buffers)
      DeallocOp::create(builder, stream, buffer);
  } else {
    launchNest(builder, nest, stream, processor, kernels);
  }
  dispatch.erase();
}

/// Replaces `op` with a loop over its tiles, on the thread that reaches it.
static void expandInPlace(LinalgOp op, const Processor &processor) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  LoopNest nest = LoopNest::get(builder, op);
  // Several ops may share this stack, so none takes room for panels.
  Schedule schedule = Schedule::get(nest, processor, /*mayPack=*/false);
  Value zero = Index(0).materialize(builder);
  Value one = Index(1).materialize(builder);
  auto loop = scf::ForOp::create(builder, zero,
                                 schedule.numTiles.materialize(builder), one);
  builder.setInsertionPointToStart(loop.getBody());
  emitTile(builder, nest, schedule, Index(builder, loop.getInductionVar()));
  op.erase();
}

/// The work of serial code, or null if it has a loop, whose cost is unknown.
static Value estimateSerialWork(DispatchOp dispatch) {
  int64_t work = 0;
  if (containsOp(dispatch, [&](Operation *op) {
        ++work;
        return isa<LoopLikeOpInterface, BranchOpInterface>(op);
      }))
    return nullptr;
  OpBuilder builder(dispatch);
  return arith::ConstantIndexOp::create(builder, dispatch.getLoc(), work);
}

namespace {
struct GenerateCPUKernelsPass
    : sluice::impl::GenerateCPUKernelsPassBase<GenerateCPUKernelsPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

void GenerateCPUKernelsPass::runOnOperation() {
  ModuleOp module = getOperation();
  Result<Processor> processor = Processor::get(architecture);
  if (!processor.ok()) {
    emitError(module.getLoc(), processor.status().message());
    return signalPassFailure();
  }

  KernelModule kernels(module);
  for (LinalgOp op : collectOps<LinalgOp>(module)) {
    auto dispatch = dyn_cast<DispatchOp>(op->getParentOp());
    if (dispatch &&
        llvm::hasSingleElement(op->getBlock()->without_terminator()))
      launchInParallel(dispatch, op, *processor, kernels);
    else
      expandInPlace(op, *processor);
  }
  for (DispatchOp dispatch : collectOps<DispatchOp>(module)) {
    OpBuilder builder(dispatch);
    Value one = arith::ConstantIndexOp::create(builder, dispatch.getLoc(), 1);
    kernels.outline(dispatch, one, /*threads=*/1, estimateSerialWork(dispatch));
  }
}
