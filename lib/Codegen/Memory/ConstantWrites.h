//===- ConstantWrites.h - Writes to read-only memory ----------------------===//

#ifndef SLUICE_LIB_CODEGEN_MEMORY_CONSTANTWRITES_H
#define SLUICE_LIB_CODEGEN_MEMORY_CONSTANTWRITES_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace sluice {

/// If `get` gives a constant, reports a write to it through views, calls and
/// launches. A buffer that is chosen at run time is not followed, since the
/// write may never meet the constant.
mlir::LogicalResult checkNotWritten(mlir::memref::GetGlobalOp get,
                                    mlir::SymbolTableCollection &symbols);

} // namespace sluice

#endif // SLUICE_LIB_CODEGEN_MEMORY_CONSTANTWRITES_H
