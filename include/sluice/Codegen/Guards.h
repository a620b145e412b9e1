//===- Guards.h - Keeping upstream's code from what it can't take ---------===//

#ifndef SLUICE_CODEGEN_GUARDS_H
#define SLUICE_CODEGEN_GUARDS_H

#include "mlir/Pass/Pass.h"

namespace sluice {

/// Runs before anything is folded. It refuses the faults that upstream's
/// verifiers miss and its rewrites assume away, and makes sure that no operand
/// can fold to a value that upstream's folders crash on.
std::unique_ptr<mlir::Pass> createGuardFoldingPass();

/// Runs after canonicalization, which takes a static size to hold for the ops
/// before the one that asserts it too. It verifies what folding made of the
/// program, and asserts such a size where it is now first assumed.
std::unique_ptr<mlir::Pass> createCheckFoldedPass();

/// Says which limit `type` is past, or returns an empty string.
std::string findExcess(mlir::Type type);

} // namespace sluice

#endif // SLUICE_CODEGEN_GUARDS_H
