//===- TileEmitter.h - The code of one tile -------------------------------===//

#ifndef SLUICE_LIB_CODEGEN_CPU_TILEEMITTER_H
#define SLUICE_LIB_CODEGEN_CPU_TILEEMITTER_H

#include "CPU/Tile.h"
#include "CPU/VectorMemory.h"

namespace sluice::cpu {

/// Makes room on the stack for the inputs that `schedule` packs. The builder
/// must be in a kernel's entry block if there are any.
llvm::SmallVector<Pointer> allocatePanels(mlir::ImplicitLocOpBuilder &builder,
                                          const LoopNest &nest,
                                          const Schedule &schedule);

/// Emits the code that runs one span of each loop of `nest`, in the order that
/// Schedule.h shows.
void emitSpans(mlir::ImplicitLocOpBuilder &builder, const LoopNest &nest,
               const Schedule &schedule, llvm::ArrayRef<Span> spans,
               llvm::ArrayRef<Pointer> panels);

} // namespace sluice::cpu

#endif // SLUICE_LIB_CODEGEN_CPU_TILEEMITTER_H
