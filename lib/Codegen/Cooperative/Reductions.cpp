//===- Reductions.cpp - Reductions over threads ---------------------------===//

#include "Cooperative/Cooperation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::cooperation;

/// The values that one thread combines in a row.
static constexpr int64_t kRun = 32;

static Value combineBy(ImplicitLocOpBuilder &builder,
                       gpu::AllReduceOperation kind, Value lhs, Value rhs) {
  return vector::makeArithReduction(builder, builder.getLoc(),
                                    gpu::convertReductionKind(kind), lhs, rhs);
}

/// In each stage, the first thread of a cluster combines its values in order.
/// Each value comes with a flag if some threads may not be active, so that
/// `combine` needs no identity.
Value Collectives::reduceInMemory(ImplicitLocOpBuilder &builder, Value value,
                                  Value active, ArrayRef<Cluster> stages,
                                  Combine combine) {
  using Entry = SmallVector<Value>;
  Entry arrays = {getScratch(value.getType())};
  Entry own = {value};
  if (active) {
    arrays.push_back(getScratch(builder.getI1Type(), /*forFlags=*/true));
    own.push_back(active);
  }
  auto load = [&](const Index &thread) {
    return llvm::map_to_vector<6>(arrays, [&](Value array) -> Value {
      return memref::LoadOp::create(builder, array,
                                    thread.materialize(builder));
    });
  };
  auto store = [&](const Entry &entry, const Index &thread) {
    for (auto [part, array] : llvm::zip_equal(entry, arrays))
      memref::StoreOp::create(builder, part, array,
                              thread.materialize(builder));
  };
  auto add = [&](const Index &thread, const Entry &sum) -> Entry {
    Entry next = load(thread);
    if (!active)
      return {combine(sum[0], next[0])};
    auto result = scf::IfOp::create(
        builder, arith::AndIOp::create(builder, sum[1], next[1]),
        [&](OpBuilder &, Location) {
          scf::YieldOp::create(builder, combine(sum[0], next[0]));
        },
        [&](OpBuilder &, Location) {
          Value only =
              arith::SelectOp::create(builder, sum[1], sum[0], next[0]);
          scf::YieldOp::create(builder, only);
        });
    return {result.getResult(0),
            arith::OrIOp::create(builder, sum[1], next[1])};
  };

  Index number = block.getNumber(builder);
  store(own, number);
  gpu::BarrierOp::create(builder);
  for (const Cluster &cluster : stages) {
    Value self = number.materialize(builder);
    Value leads = builder.createOrFold<arith::CmpIOp>(
        arith::CmpIPredicate::eq, self, cluster.first.materialize(builder));
    scf::IfOp::create(builder, leads, [&](OpBuilder &, Location) {
      Index end = min(block.getCount(builder),
                      cluster.first + cluster.size * cluster.stride);
      Entry first = load(number);
      store(emitLoop(builder, cluster.first + cluster.stride, end,
                     cluster.stride, first, add),
            number);
      scf::YieldOp::create(builder);
    });
    gpu::BarrierOp::create(builder);
  }
  Value result = memref::LoadOp::create(
      builder, arrays[0], stages.back().first.materialize(builder));
  gpu::BarrierOp::create(builder);
  return result;
}

/// A butterfly. If lanes are missing, only the first of a cluster is sure to
/// have met all the others, and passes its result on.
Value Collectives::reduceByShuffles(ImplicitLocOpBuilder &builder, Value value,
                                    const Cluster &cluster, Combine combine) {
  Index lanes = getNumLanes(builder);
  auto toI32 = [&](const Index &index) {
    return builder.createOrFold<arith::IndexCastOp>(builder.getI32Type(),
                                                    index.materialize(builder));
  };
  Value width = toI32(lanes);
  SmallVector<gpu::ShuffleOp> shuffles;
  auto shuffle = [&](const Index &offset, gpu::ShuffleMode mode) {
    return shuffles.emplace_back(
        gpu::ShuffleOp::create(builder, value, toI32(offset), width, mode));
  };
  bool isFull = lanes.is(subgroupSize);
  for (int64_t step = 1; step < cluster.size; step *= 2) {
    gpu::ShuffleOp other =
        shuffle(step * cluster.stride, gpu::ShuffleMode::XOR);
    Value sum = combine(value, other.getShuffleResult());
    value =
        isFull ? sum
               : arith::SelectOp::create(builder, other.getValid(), sum, value);
  }
  if (!isFull)
    value =
        exchange(builder, value, toI32(cluster.first % subgroupSize), width);
  for (gpu::ShuffleOp op : shuffles)
    expandShuffle(op, /*active=*/nullptr);
  return value;
}

void Collectives::expandReduction(gpu::SubgroupReduceOp op, Value active) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  int64_t size = op.getClusterSize().value_or(subgroupSize);
  int64_t stride = op.getClusterStride();
  Index number = block.getNumber(builder);
  Cluster cluster{number - number / stride % size * stride, size, stride};
  auto combine = [&](Value lhs, Value rhs) {
    return combineBy(builder, op.getOp(), lhs, rhs);
  };
  IRRewriter(op).replaceOp(
      op, mapElements(builder, op.getValue(), [&](Value value) {
        return emulates()
                   ? reduceInMemory(builder, value, active, cluster, combine)
                   : reduceByShuffles(builder, value, cluster, combine);
      }));
}

void Collectives::expandReduction(gpu::AllReduceOp op, Value active) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto combine = [&](Value lhs, Value rhs) {
    if (op.getOp())
      return combineBy(builder, *op.getOp(), lhs, rhs);
    Block &body = op.getBody().front();
    IRMapping values;
    values.map(body.getArguments(), ValueRange{lhs, rhs});
    for (Operation &inner : body.without_terminator())
      builder.clone(inner, values);
    return values.lookup(body.getTerminator()->getOperand(0));
  };
  SmallVector<Cluster> stages = {
      {block.getNumber(builder) / kRun * kRun, kRun, 1}};
  if (block.capacity > kRun)
    stages.push_back({0, llvm::divideCeilSigned(block.capacity, kRun), kRun});
  IRRewriter(op).replaceOp(
      op, reduceInMemory(builder, op.getValue(), active, stages, combine));
}
