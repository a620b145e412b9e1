//===- Limits.h - How much a target's kernel can take ---------------------===//

#ifndef SLUICE_LIB_CODEGEN_FUSION_LIMITS_H
#define SLUICE_LIB_CODEGEN_FUSION_LIMITS_H

#include "sluice/Support/Target.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace sluice::fusion {

/// Whether one kernel of `target` can do the work of `ops`, on tensors or
/// memrefs. Nothing else uses the operands in `temporaries`.
bool fitsBindings(const Target &target,
                  llvm::ArrayRef<mlir::linalg::LinalgOp> ops,
                  llvm::ArrayRef<mlir::Value> temporaries = {});

} // namespace sluice::fusion

#endif // SLUICE_LIB_CODEGEN_FUSION_LIMITS_H
