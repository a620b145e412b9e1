//===- Packing.h - Arguments of work that runs later ----------------------===//
//
// Arguments are packed in order, each in whole slots. Of a memref only the
// aligned pointer and what its type leaves dynamic are stored.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_CONVERSION_PACKING_H
#define SLUICE_LIB_CONVERSION_PACKING_H

#include "Emitter.h"

namespace sluice::lowering {

/// Packed arguments and the allocations that they touch, in scratch memory.
struct PackedArguments {
  /// The start of the memory, where the caller's header goes.
  mlir::Value header;
  mlir::Value arguments;
  mlir::Value argumentsSize;
  mlir::Value allocations;
  mlir::Value allocationCount;
};

/// Packs `values`, which are the lowered form of values of `types`, after
/// `headerSize` bytes that are left for the caller.
PackedArguments packArguments(Emitter &emit, mlir::TypeRange types,
                              mlir::ValueRange values, int64_t headerSize = 0);

/// Loads the lowered values of `types` from packed `arguments`.
llvm::SmallVector<mlir::Value>
unpackArguments(Emitter &emit, mlir::TypeRange types, mlir::Value arguments);

} // namespace sluice::lowering

#endif // SLUICE_LIB_CONVERSION_PACKING_H
