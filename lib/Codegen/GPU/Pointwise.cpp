//===- Pointwise.cpp - Kernels whose threads work alone -------------------===//

#include "GPU/ThreadEmitter.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::gpugen;

/// Runs the piece at `point`, of which the last along the column loop may be
/// short.
static void emitColumns(const ThreadEmitter &emitter, const Point &point) {
  unsigned loop = emitter.schedule.columnLoop;
  int64_t columns = emitter.schedule.columns;
  Index extent = emitter.nest.loops[loop].extent;
  if (columns == 1 || extent.isMultipleOf(columns)) {
    emitter.emitPoints(point, columns, {});
    return;
  }
  ImplicitLocOpBuilder &builder = emitter.builder;
  scf::IfOp::create(
      builder, emitter.isLess(point[loop] + (columns - 1), extent),
      [&](OpBuilder &, Location) {
        emitter.emitPoints(point, columns, {});
        scf::YieldOp::create(builder);
      },
      [&](OpBuilder &, Location) {
        emitLoop(builder, point[loop], extent, 1, {},
                 [&](Index column, const Values &none) {
                   Point single = point;
                   single[loop] = column;
                   return emitter.emitPoints(single, 1, none);
                 });
        scf::YieldOp::create(builder);
      });
}

void gpugen::emitPointwise(ThreadEmitter &emitter) {
  int32_t threads = emitter.processor.threads;
  Index first = emitter.getBlock() * threads;
  Index piece = first + emitter.getThread();
  Index numPieces = emitter.schedule.numPieces;
  Value exists = numPieces.isMultipleOf(threads)
                     ? nullptr
                     : emitter.isLess(piece, numPieces);
  emitter.emitIf(exists, [&] {
    Point point = emitter.locatePiece(piece);
    SmallVector<unsigned> reductions = emitter.nest.getLoops(true);
    if (reductions.empty())
      return emitColumns(emitter, point);
    Values results = emitter.emitReductions(
        reductions, point,
        emitter.startAccumulators(point, /*fromIdentity=*/false),
        [&](const Point &inner, Values accumulators) {
          return emitter.emitPoints(inner, 1, std::move(accumulators));
        });
    emitter.finishAccumulators(point, results, /*fromIdentity=*/false);
  });
}
