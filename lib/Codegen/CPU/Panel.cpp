//===- Panel.cpp - A packed copy of a contraction's input -----------------===//

#include "CPU/Panel.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::cpu;

/// Transposes a square whose side is a power of two. Each perfect shuffle
/// rotates the bits of an element's position by one.
static SmallVector<Value> transpose(ImplicitLocOpBuilder &builder,
                                    SmallVector<Value> rows) {
  auto side = static_cast<int64_t>(rows.size());
  for (int64_t round = 1; round < side; round *= 2) {
    SmallVector<Value> shuffled;
    for (int64_t row : llvm::seq(side)) {
      SmallVector<int64_t> taken;
      for (int64_t lane : llvm::seq(side))
        taken.push_back(lane % 2 * side + row % 2 * side / 2 + lane / 2);
      shuffled.push_back(vector::ShuffleOp::create(
          builder, rows[row / 2], rows[row / 2 + side / 2], taken));
    }
    rows = std::move(shuffled);
  }
  return rows;
}

void PanelSource::pack(ImplicitLocOpBuilder &builder,
                       const Pointer &panel) const {
  int64_t side = lanes.count;
  int64_t width = vectors * side;
  Lanes all{side, nullptr};
  if (!isTransposed())
    return emitLoop(builder, 0, depth, 1, [&](const Index &number) {
      Pointer from = first + number * step.elements;
      Pointer to = panel + number * width;
      for (int64_t lane = 0; lane < width; lane += side)
        (to + lane).store((from + column.elements * lane).load(lanes, column),
                          all, {1});
    });

  emitLoop(builder, 0, width, side, [&](const Index &lane) {
    SmallVector<Pointer> starts;
    for (int64_t row : llvm::seq(side))
      starts.push_back(
          first + (lanes.mask ? min(lane + row, columns - 1) : lane + row) *
                      column.elements);
    emitLoop(builder, 0, depth, side, [&](const Index &number) {
      Lanes steps = depth.isMultipleOf(side)
                        ? all
                        : Lanes::getFirst(builder, side, depth - number);
      SmallVector<Value> square = transpose(
          builder, llvm::map_to_vector(starts, [&](const Pointer &start) {
            return (start + number).load(steps, {1});
          }));
      Pointer to = panel + (number * width + lane);
      for (int64_t row : llvm::seq(side))
        (to + row * width).store(square[row], all, {1});
    });
  });
}

void PanelSource::prefetch(const Index &number, const Index &vector) const {
  Index lane = vector * lanes.count;
  Index within = isTransposed() ? number % lanes.count : 0;
  (first + lane * column.elements +
   ((number - within) * step.elements + within * column.elements))
      .prefetch();
}
