//===- Panel.h - A packed copy of a contraction's input -------------------===//

#ifndef SLUICE_LIB_CODEGEN_CPU_PANEL_H
#define SLUICE_LIB_CODEGEN_CPU_PANEL_H

#include "CPU/VectorMemory.h"

namespace sluice::cpu {

/// The part of an input that a panel holds: `depth` steps of the reduction, by
/// `vectors` vectors of columns.
struct PanelSource {
  Pointer first;
  Stride step;
  Stride column;
  Index depth;
  int64_t vectors;
  /// The lanes of each vector. If some are masked, `columns` are not.
  Lanes lanes;
  Index columns;

  /// Whether the steps are contiguous and the columns not, and a square of
  /// vectors fits the registers.
  bool isTransposed() const {
    return step.elements.is(1) && !column.isLikelyUnit() && lanes.count <= 16;
  }

  /// Copies the elements to `panel`, step after step. That has room for a whole
  /// number of vectors of steps. What is past the last column is arbitrary.
  void pack(mlir::ImplicitLocOpBuilder &builder, const Pointer &panel) const;

  /// Starts to fetch one cache line. All pairs of a step and a vector together
  /// fetch the whole part.
  void prefetch(const Index &number, const Index &vector) const;
};

} // namespace sluice::cpu

#endif // SLUICE_LIB_CODEGEN_CPU_PANEL_H
