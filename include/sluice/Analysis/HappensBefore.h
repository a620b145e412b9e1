//===- HappensBefore.h - The order that is certain to hold ----------------===//

#ifndef SLUICE_ANALYSIS_HAPPENSBEFORE_H
#define SLUICE_ANALYSIS_HAPPENSBEFORE_H

#include "sluice/Analysis/Timeline.h"
#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace sluice {

/// The stream that `op` puts work on, or null if it is not work.
mlir::Value getStreamOfWork(mlir::Operation *op);

/// The order in a function that a transformation may rely on. It is exact
/// within straight-line code. Of a call, a branch or a loop it keeps only what
/// holds whichever way they go, and it allows for handles being aliases.
///
/// Allocations, frees, and records that the host or a caller can tell from
/// others count as work. Building it takes time linear in the function.
class HappensBefore {
public:
  explicit HappensBefore(mlir::FunctionOpInterface function);

  /// Whether `a` has finished when `b` starts. Each is work, or a host op with
  /// effects. In a loop, the two are of the same iteration.
  bool happensBefore(mlir::Operation *a, mlir::Operation *b) const;

  /// Whether a wait, the host or a caller may depend on this record.
  bool isAwaited(EventRecordOp record) const {
    return awaited.contains(record);
  }

  OrderGraph &getGraph() { return graph; }
  /// The device synchronizations since whose like nothing was enqueued.
  llvm::ArrayRef<mlir::Operation *> getRepeatedSynchronizations() const {
    return repeated;
  }

private:
  class Builder;

  struct Moment {
    /// The place in the order of the text.
    unsigned position;
    /// What has finished when the op starts.
    Clock clock;
    /// Has time 0 for a host op.
    Epoch epoch;
  };

  OrderGraph graph;
  llvm::DenseMap<mlir::Operation *, Moment> moments;
  llvm::DenseSet<mlir::Operation *> awaited;
  llvm::SmallVector<mlir::Operation *> repeated;
};

} // namespace sluice

#endif // SLUICE_ANALYSIS_HAPPENSBEFORE_H
