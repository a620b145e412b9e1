//===- WorkOps.cpp - Copies, fills, launches and host calls ---------------===//

#include "Lowering.h"
#include "Packing.h"
#include "sluice/Dialect/SluiceOps.h"
#include "sluice/Runtime/ABI.h"

#include <cstddef>

using namespace mlir;
using namespace sluice;
using namespace sluice::lowering;

/// Appends the allocation of a contiguous memref, then its first element.
static void appendBuffer(SmallVectorImpl<Value> &arguments, Emitter &emit,
                         MemRefType type, Value memref) {
  MemRefDescriptor descriptor(memref);
  arguments.push_back(descriptor.allocatedPtr(emit, emit.getLoc()));
  arguments.push_back(
      descriptor.bufferPtr(emit, emit.getLoc(), emit.getConverter(), type));
}

static Value countElements(Emitter &emit, MemRefType type, Value memref) {
  if (type.hasStaticShape())
    return emit.i64(type.getNumElements());
  MemRefDescriptor descriptor(memref);
  Value count = descriptor.size(emit, emit.getLoc(), 0);
  for (int64_t axis = 1; axis < type.getRank(); ++axis)
    count = LLVM::MulOp::create(emit, count,
                                descriptor.size(emit, emit.getLoc(), axis));
  return count;
}

namespace {
struct CopyLowering : Lowering<CopyOp> {
  using Lowering::Lowering;

  FailureOr<Values> lower(CopyOp op, Adaptor adaptor,
                          Emitter &emit) const override {
    MemRefType source = op.getSource().getType();
    MemRefType target = op.getTarget().getType();
    Values arguments = {adaptor.getStream()};
    appendBuffer(arguments, emit, source, adaptor.getSource());
    appendBuffer(arguments, emit, target, adaptor.getTarget());
    Value count = countElements(emit, source, adaptor.getSource());
    arguments.push_back(
        LLVM::MulOp::create(emit, count, emit.elementSize(source)));
    arguments.push_back(
        emit.i64(isDeviceMemory(source) * SLUICE_COPY_FROM_DEVICE |
                 isDeviceMemory(target) * SLUICE_COPY_TO_DEVICE));
    return emit.checkedCall(EntryPoint::copy, arguments);
  }
};

struct FillLowering : Lowering<FillOp> {
  using Lowering::Lowering;

  FailureOr<Values> lower(FillOp op, Adaptor adaptor,
                          Emitter &emit) const override {
    Value pattern = adaptor.getValue();
    Type element = pattern.getType();
    if (!element.isIntOrFloat() || element.getIntOrFloatBitWidth() > 64)
      return failure();
    unsigned width = element.getIntOrFloatBitWidth();
    if (element.isFloat())
      pattern =
          LLVM::BitcastOp::create(emit, emit.getIntegerType(width), pattern);
    if (width < 64)
      pattern = LLVM::ZExtOp::create(emit, emit.getI64Type(), pattern);

    MemRefType target = op.getTarget().getType();
    Values arguments = {adaptor.getStream()};
    appendBuffer(arguments, emit, target, adaptor.getTarget());
    arguments.append({pattern, emit.elementSize(target),
                      countElements(emit, target, adaptor.getTarget())});
    return emit.checkedCall(EntryPoint::fill, arguments);
  }
};

struct LaunchLowering : Lowering<LaunchOp> {
  using Lowering::Lowering;

  FailureOr<Values> lower(LaunchOp op, Adaptor adaptor,
                          Emitter &emit) const override {
    PackedArguments packed = packArguments(
        emit, op.getArgs().getTypes(), adaptor.getArgs(), sizeof(SluiceLaunch));
    auto set = [&](size_t field, std::initializer_list<Value> values) {
      for (auto [i, value] : llvm::enumerate(values))
        emit.store(value, packed.header, field + i * kSlotSize);
    };
    set(offsetof(SluiceLaunch, kernel),
        {emit.addressOf(op.getKernel().getRootReference())});
    set(offsetof(SluiceLaunch, grid),
        {adaptor.getGridX(), adaptor.getGridY(), adaptor.getGridZ()});
    set(offsetof(SluiceLaunch, block),
        {adaptor.getBlockX(), adaptor.getBlockY(), adaptor.getBlockZ()});
    set(offsetof(SluiceLaunch, work),
        {op.getWork() ? adaptor.getWork() : emit.i64(-1)});
    set(offsetof(SluiceLaunch, arguments), {packed.arguments});
    set(offsetof(SluiceLaunch, argumentsSize), {packed.argumentsSize});
    set(offsetof(SluiceLaunch, allocations), {packed.allocations});
    set(offsetof(SluiceLaunch, allocationCount), {packed.allocationCount});
    return emit.checkedCall(EntryPoint::launch,
                            {adaptor.getStream(), packed.header});
  }
};

struct HostCallLowering : Lowering<HostCallOp> {
  using Lowering::Lowering;

  FailureOr<Values> lower(HostCallOp op, Adaptor adaptor,
                          Emitter &emit) const override {
    PackedArguments packed =
        packArguments(emit, op.getArgs().getTypes(), adaptor.getArgs());
    Value thunk = emit.addressOf((kThunkPrefix + op.getCallee()).str());
    return emit.checkedCall(EntryPoint::host_call,
                            {adaptor.getStream(), thunk, packed.arguments,
                             packed.argumentsSize, packed.allocations,
                             packed.allocationCount});
  }
};
} // namespace

void lowering::populateWorkPatterns(ModuleState &state,
                                    RewritePatternSet &patterns) {
  patterns.add<CopyLowering, FillLowering, LaunchLowering, HostCallLowering>(
      state);
}
