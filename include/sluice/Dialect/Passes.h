//===- Passes.h - Passes within the dialect -------------------------------===//

#ifndef SLUICE_DIALECT_PASSES_H
#define SLUICE_DIALECT_PASSES_H

#include "mlir/Pass/Pass.h"

namespace sluice {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "sluice/Dialect/Passes.h.inc"

} // namespace sluice

#endif // SLUICE_DIALECT_PASSES_H
