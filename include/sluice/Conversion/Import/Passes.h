//===- Passes.h - From upstream's dialects --------------------------------===//

#ifndef SLUICE_CONVERSION_IMPORT_PASSES_H
#define SLUICE_CONVERSION_IMPORT_PASSES_H

#include "mlir/Pass/Pass.h"

namespace sluice {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "sluice/Conversion/Import/Passes.h.inc"

} // namespace sluice

#endif // SLUICE_CONVERSION_IMPORT_PASSES_H
