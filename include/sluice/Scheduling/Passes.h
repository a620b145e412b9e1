//===- Passes.h - Placing work on streams, and buffers in memory ----------===//

#ifndef SLUICE_SCHEDULING_PASSES_H
#define SLUICE_SCHEDULING_PASSES_H

#include "mlir/Pass/Pass.h"

namespace sluice {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "sluice/Scheduling/Passes.h.inc"

} // namespace sluice

#endif // SLUICE_SCHEDULING_PASSES_H
