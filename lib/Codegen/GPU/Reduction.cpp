//===- Reduction.cpp - Kernels whose threads share a result ---------------===//

#include "GPU/ThreadEmitter.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::gpugen;

/// Runs this thread's share of the column loop, which starts at `point`. The
/// threads of a result take turns, so that they read neighbouring memory.
static Values emitShare(const ThreadEmitter &emitter, Point point,
                        const Index &lane, Values accumulators) {
  const Schedule &schedule = emitter.schedule;
  unsigned loop = schedule.columnLoop;
  Index end = emitter.reductionEnds[loop];
  auto emitRun = [&](const Index &from, const Index &to, int64_t width) {
    accumulators =
        emitLoop(emitter.builder, from + lane * width, to,
                 schedule.columnThreads * width, accumulators,
                 [&](Index column, Values inner) {
                   Point here = point;
                   here[loop] = column;
                   return emitter.emitPoints(here, width, std::move(inner));
                 });
  };
  bool isWhole = schedule.columns == 1 ||
                 emitter.nest.loops[loop].extent.isMultipleOf(schedule.columns);
  Index middle = isWhole ? end : end - end % schedule.columns;
  emitRun(point[loop], middle, schedule.columns);
  if (!isWhole)
    emitRun(middle, end, 1);
  return accumulators;
}

/// Combines `value` over the threads of a result. The first of them gets the
/// answer. Every thread of the block must arrive here.
static Value combineThreads(const ThreadEmitter &emitter,
                            const Combiner &combiner, Value value,
                            const Index &thread) {
  ImplicitLocOpBuilder &builder = emitter.builder;
  int64_t threads = emitter.schedule.columnThreads;
  int32_t subgroupSize = emitter.processor.subgroupSize;
  // Shuffles move whole registers.
  int64_t shuffled = value.getType().getIntOrFloatBitWidth() >= 32
                         ? std::min<int64_t>(threads, subgroupSize)
                         : 1;
  for (int32_t distance = 1; distance < shuffled; distance *= 2) {
    auto shuffle = gpu::ShuffleOp::create(builder, value, distance,
                                          subgroupSize, gpu::ShuffleMode::XOR);
    value = combiner.combine(builder, value, shuffle.getShuffleResult());
  }
  if (shuffled == threads)
    return value;

  // What is left goes through workgroup memory, halving each round.
  Value shared = emitter.allocateShared(value.getType(),
                                        emitter.processor.threads / shuffled);
  Index slot = thread / shuffled;
  Index lane = thread % threads;
  auto load = [&](const Index &at) -> Value {
    return memref::LoadOp::create(builder, shared, at.materialize(builder));
  };
  auto store = [&](Value stored) {
    memref::StoreOp::create(builder, stored, shared, slot.materialize(builder));
  };
  Value leads = shuffled == 1 ? nullptr : emitter.isLess(thread % shuffled, 1);
  emitter.emitIf(leads, [&] { store(value); });
  gpu::BarrierOp::create(builder);
  for (int64_t half = threads / shuffled / 2; half > 0; half /= 2) {
    emitter.emitIf(leads, [&] {
      emitter.emitIf(emitter.isLess(lane, half * shuffled), [&] {
        Value own = load(slot);
        store(combiner.combine(builder, own, load(slot + half)));
      });
    });
    gpu::BarrierOp::create(builder);
  }
  return load(slot);
}

void gpugen::emitReduction(ThreadEmitter &emitter) {
  const Schedule &schedule = emitter.schedule;
  Index thread = emitter.getThread();
  Index lane = thread % schedule.columnThreads;
  Index first =
      emitter.getBlock() * (emitter.processor.threads / schedule.columnThreads);
  Index piece = first + thread / schedule.columnThreads;
  Point point = emitter.locatePiece(piece);

  // Threads past the last result have nothing to add, but still take part in
  // the shuffles and barriers.
  Value exists = emitter.isLess(piece, schedule.numPieces);
  SmallVector<unsigned> loops = emitter.nest.getLoops(/*reduction=*/true);
  llvm::erase(loops, schedule.columnLoop);
  Values identities = emitter.startAccumulators(point, /*fromIdentity=*/true);
  ImplicitLocOpBuilder &builder = emitter.builder;
  Values results =
      scf::IfOp::create(
          builder, exists,
          [&](OpBuilder &, Location) {
            scf::YieldOp::create(
                builder, emitter.emitReductions(
                             loops, point, identities,
                             [&](Point inner, Values accumulators) {
                               return emitShare(emitter, std::move(inner), lane,
                                                std::move(accumulators));
                             }));
          },
          [&](OpBuilder &, Location) {
            scf::YieldOp::create(builder, identities);
          })
          .getResults();

  Value *result = results.begin();
  for (const Output &output : emitter.nest.outputs) {
    if (output.combiner) {
      *result = combineThreads(emitter, *output.combiner, *result, thread);
      ++result;
    }
  }
  emitter.emitIf(
      arith::AndIOp::create(builder, exists, emitter.isLess(lane, 1)), [&] {
        emitter.finishAccumulators(point, results,
                                   /*fromIdentity=*/true);
      });
}
