//===- TileEmitter.h - The code of one tile -------------------------------===//

#ifndef SLUICE_LIB_CODEGEN_CPU_TILEEMITTER_H
#define SLUICE_LIB_CODEGEN_CPU_TILEEMITTER_H

#include "CPU/Schedule.h"

namespace sluice::cpu {

/// Emits the code that runs tile number `tile` of `nest`, in the order that
/// Schedule.h shows. If the schedule packs inputs, the builder must be in a
/// kernel's entry block, because the panels go on the stack there.
void emitTile(mlir::ImplicitLocOpBuilder &builder, const LoopNest &nest,
              const Schedule &schedule, Index tile);

} // namespace sluice::cpu

#endif // SLUICE_LIB_CODEGEN_CPU_TILEEMITTER_H
