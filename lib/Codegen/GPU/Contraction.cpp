//===- Contraction.cpp - Kernels that reuse what they load ----------------===//
//
// At a ragged edge, a thread repeats the last row or column and does not store
// the result. So the inner loop has no bounds checks, and the body only ever
// sees real elements.
//
//===----------------------------------------------------------------------===//

#include "GPU/ThreadEmitter.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::gpugen;

namespace {
class ContractionEmitter {
public:
  explicit ContractionEmitter(ThreadEmitter &emitter)
      : emitter(emitter), builder(emitter.builder), nest(emitter.nest),
        schedule(emitter.schedule), thread(emitter.getThread()),
        corner(emitter.locatePiece(emitter.getBlock())),
        firstRow(thread / schedule.columnThreads * schedule.rows),
        firstColumn(thread % schedule.columnThreads * schedule.columns) {}

  void emit();

private:
  /// `steps` past the block's corner along `loop`, but not past its end.
  Index getClamped(unsigned loop, const Index &steps) const;
  /// The loop along which `input` varies within the tile, if it is just one.
  std::optional<unsigned> getTileLoop(const Access &input) const;
  void stage(const Access &input, Value shared, const Index &start) const;
  Values emitStaged(Values accumulators) const;
  Values emitStep(Point point, Values accumulators, ArrayRef<Value> staged = {},
                  const Index &stagedStep = 0) const;

  ThreadEmitter &emitter;
  ImplicitLocOpBuilder &builder;
  const LoopNest &nest;
  const Schedule &schedule;
  Index thread;
  /// The first point of the block's tile, and this thread's place in the tile.
  Point corner;
  Index firstRow;
  Index firstColumn;
  /// The values of the two loops at this thread's rows and columns.
  SmallVector<Index> rows;
  SmallVector<Index> columns;
};
} // namespace

Index ContractionEmitter::getClamped(unsigned loop, const Index &steps) const {
  Index extent = nest.loops[loop].extent;
  Index value = corner[loop] + steps;
  return extent.isMultipleOf(schedule.getPieceSize(loop))
             ? value
             : min(value, extent - 1);
}

std::optional<unsigned>
ContractionEmitter::getTileLoop(const Access &input) const {
  if (input.dependsOn(schedule.rowLoop) == input.dependsOn(schedule.columnLoop))
    return std::nullopt;
  return input.dependsOn(schedule.rowLoop) ? schedule.rowLoop
                                           : schedule.columnLoop;
}

/// Has the block copy its part of `input`, for the reduction steps from
/// `start`, to `shared`, which is laid out by step.
void ContractionEmitter::stage(const Access &input, Value shared,
                               const Index &start) const {
  unsigned loop = getTileLoop(input).value_or(schedule.rowLoop);
  unsigned reduction = nest.getLoops(/*reduction=*/true).front();
  int64_t edge = schedule.getPieceSize(loop);
  int64_t depth = schedule.stagedDepth;
  Index extent = nest.loops[reduction].extent;

  // Neighbouring threads read along whichever loop is contiguous.
  bool isByStep = input.strides[reduction].isLikelyUnit();
  unsigned fast = isByStep ? reduction : loop;
  int64_t run = isByStep ? depth : edge;
  int64_t width = nest.loops[fast].extent.isMultipleOf(run) &&
                          isVectorAligned(input, fast, 4, emitter.processor)
                      ? 4
                      : 1;
  int64_t turn = emitter.processor.threads * width;
  for (int64_t first = 0; first < edge * depth; first += turn) {
    Index number = thread * width + first;
    Index along = number % run;
    Index across = number / run;
    Index step = isByStep ? along : across;
    Index place = isByStep ? across : along;
    Point point = corner;
    point[loop] = getClamped(loop, place);
    point[reduction] = start + step;
    if (!extent.isMultipleOf(depth))
      point[reduction] = min(point[reduction], extent - 1);

    Index slot = step * edge + place;
    for (auto [lane, value] :
         llvm::enumerate(emitter.load(input, point, fast, width))) {
      Index at = slot + static_cast<int64_t>(lane) * (isByStep ? edge : 1);
      memref::StoreOp::create(builder, value, shared, at.materialize(builder));
    }
  }
}

Values ContractionEmitter::emitStaged(Values accumulators) const {
  unsigned reduction = nest.getLoops(/*reduction=*/true).front();
  int64_t depth = schedule.stagedDepth;
  Values staged;
  for (const Access &input : nest.inputs)
    staged.push_back(emitter.allocateShared(
        input.element.getType(),
        depth * schedule.getPieceSize(
                    getTileLoop(input).value_or(schedule.rowLoop))));

  Index extent = nest.loops[reduction].extent;
  return emitLoop(
      builder, 0, extent, depth, accumulators, [&](Index start, Values outer) {
        for (auto [input, shared] : llvm::zip_equal(nest.inputs, staged))
          stage(input, shared, start);
        gpu::BarrierOp::create(builder);
        Index steps =
            extent.isMultipleOf(depth) ? depth : min(extent - start, depth);
        outer = emitLoop(
            builder, 0, steps, 1, outer, [&](Index step, Values inner) {
              return emitStep(advance(corner, reduction, start + step),
                              std::move(inner), staged, step);
            });
        gpu::BarrierOp::create(builder);
        return outer;
      });
}

/// Updates every accumulator with the reduction step at `point`.
Values ContractionEmitter::emitStep(Point point, Values accumulators,
                                    ArrayRef<Value> staged,
                                    const Index &stagedStep) const {
  DenseMap<std::tuple<size_t, int64_t, int64_t>, Value> loaded;
  for (auto [slot, accumulator] : llvm::enumerate(accumulators)) {
    int64_t row = static_cast<int64_t>(slot) / schedule.columns;
    int64_t column = static_cast<int64_t>(slot) % schedule.columns;
    point[schedule.rowLoop] = rows[row];
    point[schedule.columnLoop] = columns[column];

    Values inputs;
    for (auto [number, input] : llvm::enumerate(nest.inputs)) {
      bool byRow = input.dependsOn(schedule.rowLoop);
      Value &value =
          loaded[{number, byRow ? row : 0,
                  input.dependsOn(schedule.columnLoop) ? column : 0}];
      if (!value && staged.empty()) {
        value = emitter.load(input, point).front();
      } else if (!value) {
        Index place = byRow ? firstRow + row : firstColumn + column;
        Index at =
            stagedStep * schedule.getPieceSize(byRow ? schedule.rowLoop
                                                     : schedule.columnLoop) +
            place;
        value = memref::LoadOp::create(builder, staged[number],
                                       at.materialize(builder));
      }
      inputs.push_back(value);
    }
    emitter.evaluate(point, inputs, accumulator);
  }
  return accumulators;
}

void ContractionEmitter::emit() {
  for (int64_t row : llvm::seq(schedule.rows))
    rows.push_back(getClamped(schedule.rowLoop, firstRow + row));
  for (int64_t column : llvm::seq(schedule.columns))
    columns.push_back(getClamped(schedule.columnLoop, firstColumn + column));

  Values accumulators(
      schedule.rows * schedule.columns,
      emitter.startAccumulators(corner, /*fromIdentity=*/true).front());
  if (schedule.stagedDepth != 0)
    accumulators = emitStaged(std::move(accumulators));
  else
    accumulators = emitter.emitReductions(
        nest.getLoops(/*reduction=*/true), corner, accumulators,
        [&](Point point, Values inner) {
          return emitStep(std::move(point), std::move(inner));
        });

  auto isInside = [&](unsigned loop, const Index &steps) -> Value {
    Index extent = nest.loops[loop].extent;
    if (extent.isMultipleOf(schedule.getPieceSize(loop)))
      return nullptr;
    return emitter.isLess(corner[loop] + steps, extent);
  };
  for (int64_t row : llvm::seq(schedule.rows)) {
    emitter.emitIf(isInside(schedule.rowLoop, firstRow + row), [&] {
      for (int64_t column : llvm::seq(schedule.columns)) {
        Point point = corner;
        point[schedule.rowLoop] = rows[row];
        point[schedule.columnLoop] = columns[column];
        emitter.emitIf(
            isInside(schedule.columnLoop, firstColumn + column), [&] {
              emitter.finishAccumulators(
                  point, accumulators[row * schedule.columns + column],
                  /*fromIdentity=*/true);
            });
      }
    });
  }
}

void gpugen::emitContraction(ThreadEmitter &emitter) {
  ContractionEmitter(emitter).emit();
}
