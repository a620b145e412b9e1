//===- Kernels.cpp - Finding kernels and their launches -------------------===//

#include "sluice/Codegen/Kernels.h"

using namespace mlir;
using namespace sluice;

llvm::MapVector<gpu::GPUFuncOp, SmallVector<LaunchOp>>
sluice::collectKernels(ModuleOp module) {
  llvm::MapVector<gpu::GPUFuncOp, SmallVector<LaunchOp>> kernels;
  for (auto container : module.getOps<gpu::GPUModuleOp>())
    for (auto function : container.getOps<gpu::GPUFuncOp>())
      if (function.isKernel())
        kernels.try_emplace(function);
  SymbolTableCollection symbols;
  module.walk([&](LaunchOp launch) {
    kernels[symbols.lookupSymbolIn<gpu::GPUFuncOp>(module, launch.getKernel())]
        .push_back(launch);
  });
  return kernels;
}
