//===- Passes.td - From upstream's dialects -------------------------------===//

#ifndef SLUICE_CONVERSION_IMPORT_PASSES_TD
#define SLUICE_CONVERSION_IMPORT_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertGPUToSluicePass : Pass<"convert-gpu-to-sluice", "::mlir::ModuleOp"> {
  let summary = "Import a program that is written with upstream's gpu dialect";
  let description = [{
    Replaces the host's ops of the `gpu` dialect, and `async.execute` around
    them, with work on streams. A chain of tokens becomes a pooled stream, and a
    fork or a join becomes a wait. An op without a token blocks the host.

    The result of `gpu.alloc` becomes device memory, unless it shares a value
    with host memory, is returned by a public function, or is `host_shared` and
    no kernel updates it atomically. Calls of upstream's runner utilities, such
    as `printMemrefF32`, become code that prints the same text. A program with
    none of these is left as it is.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect", "::mlir::gpu::GPUDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::sluice::SluiceDialect"
  ];
}

#endif // SLUICE_CONVERSION_IMPORT_PASSES_TD
