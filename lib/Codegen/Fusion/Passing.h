//===- Passing.h - What work may be delayed past --------------------------===//

#ifndef SLUICE_LIB_CODEGEN_FUSION_PASSING_H
#define SLUICE_LIB_CODEGEN_FUSION_PASSING_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace sluice::fusion {

class Aliases {
public:
  explicit Aliases(mlir::Operation *) {}
  bool mayOverlap(mlir::Value lhs, mlir::Value rhs);
};

/// The memrefs that `root` or any op in it uses.
llvm::SmallVector<mlir::Value> getBuffers(mlir::Operation *root);

/// The ops between two dispatches of a stream, which the earlier has to pass to
/// join the later.
class PassedOps {
public:
  PassedOps(mlir::Value stream, Aliases &aliases)
      : stream(stream), aliases(aliases) {}

  void add(mlir::Operation *op);
  /// Counts the ops that matter.
  size_t size() const { return work.size() + numBarriers; }

  /// Why `stage`, which fills a dispatch, cannot pass them, or null if it can.
  const char *findObstacle(mlir::linalg::LinalgOp stage) const;
  /// Whether some passed work uses what `stage` writes.
  bool feedsAny(mlir::linalg::LinalgOp stage) const;

private:
  mlir::Value stream;
  Aliases &aliases;
  llvm::SmallVector<mlir::Operation *> work;
  const char *barrier = nullptr;
  size_t numBarriers = 0;
};

} // namespace sluice::fusion

#endif // SLUICE_LIB_CODEGEN_FUSION_PASSING_H
