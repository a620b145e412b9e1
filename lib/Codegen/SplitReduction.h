//===- SplitReduction.h - Parallelism for long reductions -----------------===//

#ifndef SLUICE_LIB_CODEGEN_SPLITREDUCTION_H
#define SLUICE_LIB_CODEGEN_SPLITREDUCTION_H

#include "LoopNest.h"

namespace sluice {

/// A reduction in two steps that meet in temporary buffers.
struct SplitReduction {
  /// Reduces each chunk to partial results.
  LoopNest partial;
  /// Combines those into the original outputs.
  LoopNest combine;
  /// The temporaries, which the caller releases after `combine`.
  llvm::SmallVector<mlir::Value> buffers;
};

/// Splits `nest` if it reduces many points into too few results to share
/// between cores, allocating on `stream`. A chunk has about `chunkWork` work.
/// The chunks depend on the shape alone, so the result does not depend on the
/// number of threads.
std::optional<SplitReduction>
splitReduction(mlir::ImplicitLocOpBuilder &builder, const LoopNest &nest,
               mlir::Value stream, int64_t chunkWork);

} // namespace sluice

#endif // SLUICE_LIB_CODEGEN_SPLITREDUCTION_H
