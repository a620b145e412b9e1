//===- KernelMemory.cpp - Memory that a kernel does not declare -----------===//

#include "Import/Import.h"
#include "sluice/Codegen/Cooperative/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace sluice;

/// The room for dynamic shared memory whose size is not a constant. Every
/// device has this much.
static constexpr int64_t kUnknownSharedBytes = 16 << 10;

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

static void reserveSharedMemory(gpu::GPUFuncOp kernel,
                                ArrayRef<gpu::LaunchFuncOp> launches) {
  Value memory;
  kernel.walk([&](gpu::DynamicSharedMemoryOp op) {
    if (!memory) {
      int64_t bytes = 0;
      for (gpu::LaunchFuncOp launch : launches)
        bytes = std::max(bytes, getSharedBytes(launch));
      memory = kernel.addWorkgroupAttribution(
          MemRefType(MemRefType::Builder(op.getType()).setShape(bytes)),
          op.getLoc());
    }
    IRRewriter(op).replaceOpWithNewOp<memref::CastOp>(op, op.getType(), memory);
  });
}

/// Passes the globals that `kernel` uses as arguments. `hoist` gives the name
/// of each one's counterpart in the host's module.
static void passGlobals(gpu::GPUFuncOp kernel,
                        ArrayRef<gpu::LaunchFuncOp> launches,
                        function_ref<StringRef(memref::GetGlobalOp)> hoist) {
  DenseMap<Attribute, Value> arguments;
  kernel.walk([&](memref::GetGlobalOp op) {
    if (isWorkgroupMemory(op.getType()))
      return;
    Value &argument = arguments[op.getNameAttr()];
    if (!argument) {
      unsigned number = kernel.getNumArguments();
      argument =
          kernel.getBody().insertArgument(number, op.getType(), op.getLoc());
      kernel.setFunctionType(kernel.getFunctionType().getWithArgsAndResults(
          number, op.getType(), {}, {}));
      kernel.removeArgAttrsAttr();
      for (gpu::LaunchFuncOp launch : launches) {
        ImplicitLocOpBuilder builder(op.getLoc(), launch);
        launch.getKernelOperandsMutable().append(
            memref::GetGlobalOp::create(builder, op.getType(), hoist(op))
                .getResult());
      }
    }
    IRRewriter(op).replaceOp(op, argument);
  });
}

LogicalResult importing::declareKernelMemory(ModuleOp module) {
  SymbolTableCollection symbols;
  DenseMap<Operation *, SmallVector<gpu::LaunchFuncOp>> launches;
  WalkResult walk = module.walk([&](gpu::LaunchFuncOp launch) -> WalkResult {
    auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
        launch, launch.getKernel());
    if (!kernel)
      return emitError(launch.getLoc(), "cannot launch ")
             << launch.getKernel() << ": it is not a 'gpu.func'";
    launches[kernel].push_back(launch);
    return success();
  });
  if (walk.wasInterrupted())
    return failure();

  DenseMap<Operation *, memref::GlobalOp> hoisted;
  auto hoist = [&](memref::GetGlobalOp op) {
    auto global =
        symbols.lookupNearestSymbolFrom<memref::GlobalOp>(op, op.getNameAttr());
    memref::GlobalOp &copy = hoisted[global];
    if (!copy) {
      copy = global.clone();
      copy.setPrivate();
      symbols.getSymbolTable(module).insert(copy, module.getBody()->begin());
    }
    return copy.getName();
  };
  module.walk([&](gpu::GPUFuncOp kernel) {
    reserveSharedMemory(kernel, launches.lookup(kernel));
    if (launches.contains(kernel))
      passGlobals(kernel, launches.lookup(kernel), hoist);
  });
  return success();
}
