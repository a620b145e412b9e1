//===- Contraction.cpp - Kernels that reuse what they load ----------------===//
//
// At a ragged edge, a thread repeats the last row or column and does not store
// the result. So the inner loop has no bounds checks, and the body only ever
// sees real elements.
//
//===----------------------------------------------------------------------===//

#include "GPU/Registers.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::gpugen;

/// Other stages that cost more than this at a point are not repeated for each
/// of a thread's rows.
static constexpr int64_t kMaxRepeatedCost = 10;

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
  /// The loop along which a staged input varies within the tile.
  unsigned getTileLoop(const StridedAccess &input) const {
    return input.dependsOn(schedule.rowLoop) ? schedule.rowLoop
                                             : schedule.columnLoop;
  }
  /// Whether no tile is ragged along `loop`.
  bool isWhole(unsigned loop) const {
    return nest.loops[loop].extent.isMultipleOf(schedule.getPieceSize(loop));
  }
  void stage(const StridedAccess &input, Value shared,
             const Index &start) const;
  Values emitStaged(const Values &accumulators) const;
  Values emitDirect(const Values &accumulators) const;
  Point getPoint(Point step, int64_t row, int64_t column) const;
  Values emitStep(const Point &step, Values accumulators,
                  function_ref<Value(size_t input, int64_t row, int64_t column)>
                      getInput) const;
  Value isInside(unsigned loop, const Index &steps) const;
  void finishRow(const Index &row, ArrayRef<Value> sums) const;
  void finish(ArrayRef<Value> sums) const;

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
  return isWhole(loop) ? value : min(value, extent - 1);
}

/// Has the block copy its part of `input`, for the reduction steps from
/// `start`, to `shared`, which is laid out by step.
void ContractionEmitter::stage(const StridedAccess &input, Value shared,
                               const Index &start) const {
  unsigned loop = getTileLoop(input);
  unsigned reduction = nest.getLoops(/*reduction=*/true).front();
  int64_t edge = schedule.getPieceSize(loop);
  int64_t depth = schedule.stagedDepth;
  Index extent = nest.loops[reduction].extent;

  // Neighbouring threads read along whichever loop is contiguous.
  bool isByStep = input.strides[reduction].isLikelyUnit();
  unsigned fast = isByStep ? reduction : loop;
  int64_t run = isByStep ? depth : edge;
  int64_t width =
      nest.loops[fast].extent.isMultipleOf(run) &&
              emitter.getRun(input, fast, kVectorWidth) == kVectorWidth
          ? kVectorWidth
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

Values ContractionEmitter::emitStaged(const Values &accumulators) const {
  unsigned reduction = nest.getLoops(/*reduction=*/true).front();
  int64_t depth = schedule.stagedDepth;
  Values staged;
  for (const StridedAccess &input : nest.inputs)
    staged.push_back(emitter.allocateShared(
        input.element.getType(),
        depth * schedule.getPieceSize(getTileLoop(input))));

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
              auto getInput = [&](size_t input, int64_t row, int64_t column) {
                unsigned loop = getTileLoop(nest.inputs[input]);
                Index place = loop == schedule.rowLoop ? firstRow + row
                                                       : firstColumn + column;
                Index at = step * schedule.getPieceSize(loop) + place;
                return memref::LoadOp::create(builder, staged[input],
                                              at.materialize(builder));
              };
              return emitStep(advance(corner, reduction, start + step),
                              std::move(inner), getInput);
            });
        gpu::BarrierOp::create(builder);
        return outer;
      });
}

/// Runs the reduction with each thread reading the inputs for itself, as
/// vectors along the columns or along the reduction where it can.
Values ContractionEmitter::emitDirect(const Values &accumulators) const {
  SmallVector<unsigned> loops = nest.getLoops(/*reduction=*/true);
  unsigned reduction = loops.pop_back_val();
  Index extent = nest.loops[reduction].extent;
  int64_t depth = extent.isMultipleOf(kVectorWidth) ? kVectorWidth : 1;
  unsigned columnLoop = schedule.columnLoop;
  bool hasWholeColumns = isWhole(columnLoop);

  auto emitSteps = [&](const Point &first, Values inner) {
    DenseMap<std::tuple<size_t, int64_t, int64_t, int64_t>, Value> loaded;
    for (int64_t step : llvm::seq(depth)) {
      Point point = advance(first, reduction, step);
      auto getInput = [&](size_t number, int64_t row, int64_t column) {
        if (Value value = loaded.lookup({number, step, row, column}))
          return value;
        // This is the first point of whichever run it starts.
        const StridedAccess &input = nest.inputs[number];
        bool byColumn =
            hasWholeColumns && input.strides[columnLoop].elements.is(1);
        unsigned loop = byColumn ? columnLoop : reduction;
        Values run = emitter.load(
            input, getPoint(point, row, column), loop,
            emitter.getRun(input, loop, byColumn ? schedule.columns : depth));
        for (auto [lane, value] : llvm::enumerate(run))
          loaded[{number, step + (byColumn ? 0 : lane), row,
                  column + (byColumn ? lane : 0)}] = value;
        return run.front();
      };
      inner = emitStep(point, std::move(inner), getInput);
    }
    return inner;
  };
  return emitter.emitReductions(
      loops, corner, accumulators, [&](Point point, const Values &outer) {
        return emitLoop(builder, 0, extent, depth, outer,
                        [&](Index step, Values inner) {
                          point[reduction] = step;
                          return emitSteps(point, std::move(inner));
                        });
      });
}

/// The point of one of this thread's results, at the reduction step `step`.
Point ContractionEmitter::getPoint(Point step, int64_t row,
                                   int64_t column) const {
  step[schedule.rowLoop] = rows[row];
  step[schedule.columnLoop] = columns[column];
  return step;
}

/// Updates every accumulator with one reduction step. Each input is asked for
/// once for each row or column that it depends on.
Values ContractionEmitter::emitStep(
    const Point &step, Values accumulators,
    function_ref<Value(size_t, int64_t, int64_t)> getInput) const {
  DenseMap<std::tuple<size_t, int64_t, int64_t>, Value> known;
  for (auto [slot, accumulator] : llvm::enumerate(accumulators)) {
    int64_t row = static_cast<int64_t>(slot) / schedule.columns;
    int64_t column = static_cast<int64_t>(slot) % schedule.columns;
    auto read = [&](const StridedAccess &input) {
      std::tuple key(size_t(&input - nest.inputs.data()),
                     input.dependsOn(schedule.rowLoop) ? row : 0,
                     input.dependsOn(schedule.columnLoop) ? column : 0);
      Value &value = known[key];
      value = value ? value : std::apply(getInput, key);
      return Values{value};
    };
    emitter.evaluate(nest, getPoint(step, row, column), schedule.columnLoop, 1,
                     read, accumulator);
  }
  return accumulators;
}

/// Whether the point `steps` past the corner exists. Null means yes.
Value ContractionEmitter::isInside(unsigned loop, const Index &steps) const {
  return isWhole(loop)
             ? nullptr
             : emitter.isLess(corner[loop] + steps, nest.loops[loop].extent);
}

void ContractionEmitter::finishRow(const Index &row,
                                   ArrayRef<Value> sums) const {
  unsigned loop = schedule.columnLoop;
  int64_t width = nest.loops[loop].extent.isMultipleOf(schedule.columns)
                      ? schedule.columns
                      : 1;
  emitter.emitIf(isInside(schedule.rowLoop, firstRow + row), [&] {
    Point start = advance(corner, schedule.rowLoop, firstRow + row);
    for (int64_t column = 0; column < schedule.columns; column += width)
      emitter.emitIf(isInside(loop, firstColumn + column), [&] {
        emitResults(emitter, advance(start, loop, firstColumn + column), width,
                    sums.slice(column, width));
      });
  });
}

void ContractionEmitter::finish(ArrayRef<Value> sums) const {
  auto getRow = [&](int64_t row) {
    return sums.slice(row * schedule.columns, schedule.columns);
  };
  // A math function is one op here, but many once it is expanded.
  int64_t cost = 0;
  for (const LoopNest &stage : emitter.nests.stages)
    cost += &stage == &nest ? 0 : stage.getPointCost();
  if (cost <= kMaxRepeatedCost) {
    for (int64_t row : llvm::seq(schedule.rows))
      finishRow(row, getRow(row));
    return;
  }

  // The rows share one copy of the other stages, and move up a place each turn.
  emitLoop(builder, 0, schedule.rows, 1, Values(sums),
           [&](Index row, Values queue) {
             finishRow(row, ArrayRef(queue).take_front(schedule.columns));
             std::rotate(queue.begin(), queue.begin() + schedule.columns,
                         queue.end());
             return queue;
           });
}

void ContractionEmitter::emit() {
  for (int64_t row : llvm::seq(schedule.rows))
    rows.push_back(getClamped(schedule.rowLoop, firstRow + row));
  for (int64_t column : llvm::seq(schedule.columns))
    columns.push_back(getClamped(schedule.columnLoop, firstColumn + column));

  Values accumulators(schedule.rows * schedule.columns,
                      emitter.getIdentities(nest).front());
  if (schedule.stagedDepth != 0)
    accumulators = emitStaged(accumulators);
  else
    accumulators = emitDirect(accumulators);
  finish(accumulators);
}

void gpugen::emitContraction(ThreadEmitter &emitter) {
  ContractionEmitter(emitter).emit();
}
