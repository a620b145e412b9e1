//===- KernelModule.h - Outlining dispatches into kernels -----------------===//

#ifndef SLUICE_LIB_CODEGEN_KERNELMODULE_H
#define SLUICE_LIB_CODEGEN_KERNELMODULE_H

#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/SymbolTable.h"

namespace sluice {

/// The `gpu.module` that collects a program's generated kernels. It is created
/// with the first of them.
class KernelModule {
public:
  explicit KernelModule(mlir::ModuleOp program) : program(program) {}

  /// Replaces `dispatch` with a launch of its region as a kernel, in `blocks`
  /// blocks of `threads` threads along x. `work` may be null. A kernel that
  /// equals an earlier one is not added again.
  void outline(DispatchOp dispatch, mlir::Value blocks, int32_t threads,
               mlir::Value work);

private:
  mlir::gpu::GPUFuncOp insertOrReuse(mlir::gpu::GPUFuncOp kernel);

  mlir::ModuleOp program;
  std::optional<mlir::SymbolTable> symbols;
  llvm::DenseMap<llvm::hash_code, llvm::SmallVector<mlir::gpu::GPUFuncOp, 1>>
      kernelsByHash;
  unsigned numKernels = 0;
};

} // namespace sluice

#endif // SLUICE_LIB_CODEGEN_KERNELMODULE_H
