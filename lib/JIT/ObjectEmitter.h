//===- ObjectEmitter.h - From the LLVM dialect to host object code --------===//

#ifndef SLUICE_LIB_JIT_OBJECTEMITTER_H
#define SLUICE_LIB_JIT_OBJECTEMITTER_H

#include "sluice/Support/Status.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"

namespace sluice {

/// Describes this machine's processor with all its features or, if `processor`
/// is not empty, that one. Fails unless this machine can run its code.
Result<std::unique_ptr<llvm::TargetMachine>>
createHostMachine(llvm::StringRef processor);

/// Optimises and compiles a module in the LLVM dialect. Only its entries (see
/// ABI.h) are exported. Emits a diagnostic and returns null on failure.
std::unique_ptr<llvm::MemoryBuffer> emitObject(mlir::ModuleOp module,
                                               llvm::TargetMachine &machine);

} // namespace sluice

#endif // SLUICE_LIB_JIT_OBJECTEMITTER_H
