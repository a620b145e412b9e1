//===- Work.cpp - The work that a gpu op stands for -----------------------===//

#include "Import/Import.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace sluice;

/// The room for dynamic shared memory whose size is not a constant. Every
/// device has this much.
static constexpr int64_t kUnknownSharedBytes = 16 << 10;

static FailureOr<gpu::GPUFuncOp> findKernel(gpu::LaunchFuncOp launch,
                                            SymbolTableCollection &symbols) {
  if (auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
          launch, launch.getKernel()))
    return kernel;
  return emitError(launch.getLoc(), "cannot launch ")
         << launch.getKernel() << ": it is not a 'gpu.func'";
}

/// The bytes that `launch` needs. A size that is not known is checked.
static int64_t getSharedBytes(gpu::LaunchFuncOp launch) {
  Value size = launch.getDynamicSharedMemorySize();
  if (!size)
    return 0;
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return static_cast<uint32_t>(*constant);
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  Value bytes =
      arith::IndexCastUIOp::create(builder, builder.getIndexType(), size);
  Value room = arith::ConstantIndexOp::create(builder, kUnknownSharedBytes);
  AssertOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ule, bytes, room),
      "the launch asks for {0} bytes of dynamic shared memory, but a size "
      "that is not a constant may be at most {1}",
      ValueRange{bytes, room});
  return kUnknownSharedBytes;
}

LogicalResult importing::reserveSharedMemory(ModuleOp module) {
  SymbolTableCollection symbols;
  llvm::MapVector<gpu::GPUFuncOp, SmallVector<gpu::LaunchFuncOp>> launches;
  WalkResult walk = module.walk([&](gpu::LaunchFuncOp launch) {
    FailureOr<gpu::GPUFuncOp> kernel = findKernel(launch, symbols);
    if (succeeded(kernel))
      launches[*kernel].push_back(launch);
    return WalkResult(kernel);
  });
  if (walk.wasInterrupted())
    return failure();

  module.walk([&](gpu::GPUFuncOp kernel) {
    Value memory;
    kernel.walk([&](gpu::DynamicSharedMemoryOp op) {
      if (!memory) {
        int64_t bytes = 0;
        for (gpu::LaunchFuncOp launch : launches.lookup(kernel))
          bytes = std::max(bytes, getSharedBytes(launch));
        memory = kernel.addWorkgroupAttribution(
            MemRefType(MemRefType::Builder(op.getType()).setShape(bytes)),
            op.getLoc());
      }
      IRRewriter(op).replaceOpWithNewOp<memref::CastOp>(op, op.getType(),
                                                        memory);
    });
  });
  return success();
}

static LogicalResult enqueueLaunch(gpu::LaunchFuncOp op, Value stream,
                                   SymbolTableCollection &symbols) {
  if (op.hasClusterSize())
    return emitError(op.getLoc(), "clusters of blocks are unsupported");
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto toIndices = [&](gpu::KernelDim3 sizes) {
    SmallVector<Value> indices = {sizes.x, sizes.y, sizes.z};
    for (Value &size : indices)
      if (!size.getType().isIndex())
        size = builder.createOrFold<arith::IndexCastOp>(builder.getIndexType(),
                                                        size);
    return indices;
  };
  SmallVector<Value> grid = toIndices(op.getGridSizeOperandValues());
  SmallVector<Value> block = toIndices(op.getBlockSizeOperandValues());

  gpu::GPUFuncOp kernel = *findKernel(op, symbols);
  SmallVector<Value> arguments = op.getKernelOperands();
  for (auto [argument, type] : llvm::zip(arguments, kernel.getArgumentTypes()))
    if (argument.getType() != type)
      argument = memref::MemorySpaceCastOp::create(builder, type, argument);
  sluice::LaunchOp::create(builder, stream, kernel, grid, block,
                           /*work=*/Value(), arguments);
  return success();
}

LogicalResult importing::enqueue(Operation *any, Value stream,
                                 SymbolTableCollection &symbols) {
  ImplicitLocOpBuilder builder(any->getLoc(), any);
  return TypeSwitch<Operation *, LogicalResult>(any)
      .Case([](gpu::WaitOp) { return success(); })
      .Case([&](gpu::LaunchFuncOp op) {
        return enqueueLaunch(op, stream, symbols);
      })
      .Case([&](gpu::AllocOp op) -> LogicalResult {
        if (!op.getType().getLayout().isIdentity())
          return emitError(op.getLoc(),
                           "'gpu.alloc' needs the identity layout, but has ")
                 << op.getType().getLayout();
        op.getMemref().replaceAllUsesWith(AllocOp::create(
            builder, op.getType(), stream, op.getDynamicSizes()));
        return success();
      })
      .Case([&](gpu::DeallocOp op) {
        DeallocOp::create(builder, stream, op.getMemref());
        return success();
      })
      .Case([&](gpu::MemcpyOp op) {
        CopyOp::create(builder, stream, op.getSrc(), op.getDst());
        return success();
      })
      .Case([&](gpu::MemsetOp op) {
        FillOp::create(builder, stream, op.getValue(), op.getDst());
        return success();
      })
      .Default([](Operation *op) -> LogicalResult {
        return emitError(op->getLoc())
               << "unsupported op '" << op->getName() << "'";
      });
}
