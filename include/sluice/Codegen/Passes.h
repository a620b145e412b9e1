//===- Passes.h - From linalg to kernels ----------------------------------===//

#ifndef SLUICE_CODEGEN_PASSES_H
#define SLUICE_CODEGEN_PASSES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/Pass.h"

namespace sluice {

/// An option that may be left to the environment.
enum class Switch : uint8_t { Unset, On, Off };

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "sluice/Codegen/Passes.h.inc"

struct LowerCooperationPassOptions;

/// A function declared under this prefix is the C library's function of the
/// rest of the name. The prefix keeps it apart from the program's own.
inline constexpr llvm::StringLiteral kExternalPrefix = "sluice.external.";

/// Marks a `builtin.unrealized_conversion_cast` from a stream and a host global
/// to device memory. It stands for the global's copy on the stream's device.
inline constexpr llvm::StringLiteral kResidentAttr = "sluice.resident";

/// Checks a program and brings it to sluice IR on memrefs, for any target.
void buildFrontendPipeline(mlir::OpPassManager &pm,
                           const FusePassOptions &fusion);

/// Replaces dispatches and linalg with CPU kernels and their launches. An empty
/// `architecture` is the host.
void buildCPUKernelPipeline(mlir::OpPassManager &pm,
                            llvm::StringRef architecture);

/// Replaces dispatches with flattened GPU kernels and their launches, and
/// linalg in host functions with the host's code. `addKernelPasses` gets the
/// passes on each `gpu.module`, and must leave no math that needs a library.
void buildGPUKernelPipeline(
    mlir::OpPassManager &pm, const GenerateGPUKernelsPassOptions &options,
    const LowerCooperationPassOptions &cooperation,
    llvm::function_ref<void(mlir::OpPassManager &)> addKernelPasses);

} // namespace sluice

#endif // SLUICE_CODEGEN_PASSES_H
