//===- Passes.td - Kernels whose threads work together --------------------===//

#ifndef SLUICE_CODEGEN_COOPERATIVE_PASSES_TD
#define SLUICE_CODEGEN_COOPERATIVE_PASSES_TD

include "mlir/Pass/PassBase.td"

def StructureKernelsPass
    : Pass<"sluice-internal-structure-kernels", "::mlir::ModuleOp"> {
  let summary = "Turn the branches of device code into scf.if and scf.while";
  let description = [{
    Leaves each function of a `gpu.module` with one block and no switch. Inlining,
    SPIR-V and the lowering of barriers all need that. All but kernels become
    private, so that they can go once they are inlined.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::scf::SCFDialect", "::mlir::ub::UBDialect"
  ];
}

def LowerCooperationPass
    : Pass<"sluice-internal-lower-cooperation", "::mlir::ModuleOp"> {
  let summary = "Lower the ops by which the threads of a block communicate";
  let description = [{
    Reductions, rotations and broadcasts become shuffles, or barriers and
    workgroup memory. On a device without subgroups so do shuffles, and control
    flow is rewritten so that every thread of a block reaches every barrier.
    Assumes that kernels are structured and their calls inlined.
  }];
  let options = [
    Option<"subgroupSize", "subgroup-size", "int32_t", "0",
           "The lanes of the device's subgroups, or 0 to emulate subgroups">,
    Option<"masksLanes", "masks-lanes", "bool", "false",
           "A shuffle waits for all the lanes within its width">,
    Option<"serial", "serial", "bool", "false",
           "One core runs a block: loop over its threads between barriers">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::index::IndexDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::ub::UBDialect",
    "::mlir::vector::VectorDialect", "::sluice::SluiceDialect"
  ];
}

#endif // SLUICE_CODEGEN_COOPERATIVE_PASSES_TD
