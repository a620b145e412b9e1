//===- RecursionGuard.h - Turns runaway recursion into an error -----------===//

#ifndef SLUICE_LIB_JIT_RECURSIONGUARD_H
#define SLUICE_LIB_JIT_RECURSIONGUARD_H

#include "mlir/IR/BuiltinOps.h"

namespace sluice {

/// Makes each recursive function fail, as an assertion does, when it is entered
/// with little stack left. Other functions pay nothing.
void guardRecursion(mlir::ModuleOp module);

} // namespace sluice

#endif // SLUICE_LIB_JIT_RECURSIONGUARD_H
