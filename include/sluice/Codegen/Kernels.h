//===- Kernels.h - Finding kernels and their launches ---------------------===//

#ifndef SLUICE_CODEGEN_KERNELS_H
#define SLUICE_CODEGEN_KERNELS_H

#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/MapVector.h"

namespace sluice {

/// Marks a kernel that only adds A * B to C. It holds the numbers of those
/// three among the kernel's memref arguments. The kernel's last arguments are
/// then the fields of a SluiceMatmulShape, which it need not use.
inline constexpr llvm::StringLiteral kMatmulAttr = "sluice.matmul";
/// Beside kMatmulAttr, says that the kernel sets C to A * B instead.
inline constexpr llvm::StringLiteral kMatmulOverwritesAttr =
    "sluice.matmul_overwrites";

/// Each kernel of `module`, in the order written, with its launches.
llvm::MapVector<mlir::gpu::GPUFuncOp, llvm::SmallVector<LaunchOp>>
collectKernels(mlir::ModuleOp module);

} // namespace sluice

#endif // SLUICE_CODEGEN_KERNELS_H
