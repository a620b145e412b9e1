//===- VectorTransfers.h - Transfers as loads and stores ------------------===//

#ifndef SLUICE_LIB_CODEGEN_GPU_VECTORTRANSFERS_H
#define SLUICE_LIB_CODEGEN_GPU_VECTORTRANSFERS_H

#include "mlir/IR/Operation.h"

namespace sluice {

/// Replaces each `vector.transfer_read` and `transfer_write` in `kernel` with a
/// load or store for each element. Those of vectors in a memref's elements, in
/// a `vector.mask`, or with a mask of several dimensions are left.
void expandVectorTransfers(mlir::Operation *kernel);

} // namespace sluice

#endif // SLUICE_LIB_CODEGEN_GPU_VECTORTRANSFERS_H
