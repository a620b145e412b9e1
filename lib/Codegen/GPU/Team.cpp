//===- Team.cpp - Threads that share a piece ------------------------------===//

#include "GPU/Team.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::gpugen;

/// Reading this many values costs a thread less than another barrier.
static constexpr int64_t kMaxReadDirectly = 8;

Team::Team(ThreadEmitter &emitter)
    : emitter(emitter), schedule(emitter.schedule),
      numTeams(emitter.processor.threads / schedule.columnThreads),
      thread(emitter.getThread()),
      number(schedule.interleavesTeams ? thread % numTeams
                                       : thread / schedule.columnThreads),
      lane(schedule.interleavesTeams ? thread / numTeams
                                     : thread % schedule.columnThreads) {
  Index piece = emitter.getBlock() * numTeams + number;
  point = emitter.locatePiece(piece);
  if (numTeams != 1 && !schedule.numPieces.isMultipleOf(numTeams))
    exists = emitter.isLess(piece, schedule.numPieces);
}

Values Team::share(const Index &begin, const Index &end, bool isWhole,
                   bool unrolled, Values carried, Step step) const {
  int64_t threads = schedule.columnThreads;
  int64_t firstSlot = 0;
  auto emitRun = [&](const Index &from, const Index &to, int64_t width) {
    int64_t turn = threads * width;
    if (!from.getStatic() || !to.getStatic()) {
      carried = emitLoop(emitter.builder, from + lane * width, to, turn,
                         carried, [&](Index position, Values inner) {
                           return step(position, 0, width, std::move(inner));
                         });
      return;
    }
    // All threads take the same turns, so that the count is static too.
    int64_t length = *(to - from).getStatic();
    auto emitTurn = [&](const Index &done, Values inner) {
      Index position = from + done + lane * width;
      bool isFull = length % turn == 0 ||
                    done.getStatic().value_or(length) + turn <= length;
      return emitter.emitIf(
          isFull ? nullptr : emitter.isLess(position, to), inner, [&] {
            return step(position, done / threads + firstSlot, width, inner);
          });
    };
    if (unrolled)
      for (int64_t done = 0; done < length; done += turn)
        carried = emitTurn(done, carried);
    else
      carried = emitLoop(emitter.builder, 0, length, turn, carried, emitTurn);
    firstSlot += llvm::divideCeilSigned(length, turn) * width;
  };
  Index middle = isWhole ? end : end - end % schedule.columns;
  emitRun(begin, middle, schedule.columns);
  if (!isWhole)
    emitRun(middle, end, 1);
  return carried;
}

int64_t Team::countSlots(int64_t length) const {
  int64_t width = schedule.columns;
  return llvm::divideCeilSigned(length / width, schedule.columnThreads) *
             width +
         llvm::divideCeilSigned(length % width, schedule.columnThreads);
}

Value Team::combine(const Combiner &combiner, Value value) const {
  ImplicitLocOpBuilder &builder = emitter.builder;
  int32_t subgroupSize = emitter.processor.subgroupSize;
  // Shuffles move whole registers, between neighbours.
  int64_t shuffled =
      value.getType().getIntOrFloatBitWidth() >= 32 &&
              !schedule.interleavesTeams
          ? std::min<int64_t>(schedule.columnThreads, subgroupSize)
          : 1;
  for (int32_t distance = 1; distance < shuffled; distance *= 2) {
    auto shuffle = gpu::ShuffleOp::create(builder, value, distance,
                                          subgroupSize, gpu::ShuffleMode::XOR);
    value = combiner.combine(builder, value, shuffle.getShuffleResult());
  }
  int64_t count = schedule.columnThreads / shuffled;
  if (count == 1)
    return value;

  // What is left goes through workgroup memory, halving each round.
  Value shared = emitter.allocateShared(value.getType(), count * numTeams);
  Index own = thread / shuffled;
  Index first = schedule.interleavesTeams ? number : number * count;
  int64_t stride = schedule.interleavesTeams ? numTeams : 1;
  auto load = [&](const Index &at) -> Value {
    return memref::LoadOp::create(builder, shared, at.materialize(builder));
  };
  auto store = [&](Value stored) {
    memref::StoreOp::create(builder, stored, shared, own.materialize(builder));
  };
  Value leads = shuffled == 1 ? nullptr : emitter.isLess(thread % shuffled, 1);
  emitter.emitIf(leads, [&] { store(value); });
  gpu::BarrierOp::create(builder);
  while (count > kMaxReadDirectly) {
    count /= 2;
    emitter.emitIf(leads, [&] {
      emitter.emitIf(emitter.isLess(lane, count * shuffled), [&] {
        Value present = load(own);
        store(combiner.combine(builder, present, load(own + count * stride)));
      });
    });
    gpu::BarrierOp::create(builder);
  }
  value = load(first);
  for (int64_t other : llvm::seq<int64_t>(1, count))
    value = combiner.combine(builder, value, load(first + other * stride));
  return value;
}

void Team::emitOnce(function_ref<void()> then) const {
  emitter.emitIf(exists, [&] {
    emitter.emitIf(
        schedule.columnThreads == 1 ? nullptr : emitter.isLess(lane, 1), then);
  });
}
