//===- Passes.h - Kernels whose threads work together ---------------------===//

#ifndef SLUICE_CODEGEN_COOPERATIVE_PASSES_H
#define SLUICE_CODEGEN_COOPERATIVE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace sluice {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "sluice/Codegen/Cooperative/Passes.h.inc"

/// Marks a kernel whose body runs once for a block, and loops over its threads.
inline constexpr llvm::StringLiteral kWholeBlockAttr = "sluice.whole_block";

/// Marks a `gpu.barrier` that has to order accesses of the kernel's buffers,
/// and not only those of workgroup memory.
inline constexpr llvm::StringLiteral kOrdersBuffersAttr =
    "sluice.orders_buffers";

/// Whether `type` is a memref in workgroup memory, by name or by the number
/// that NVIDIA and AMD give it.
bool isWorkgroupMemory(mlir::Type type);

} // namespace sluice

#endif // SLUICE_CODEGEN_COOPERATIVE_PASSES_H
