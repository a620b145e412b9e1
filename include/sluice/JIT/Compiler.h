//===- Compiler.h - From MLIR to an executable ----------------------------===//

#ifndef SLUICE_JIT_COMPILER_H
#define SLUICE_JIT_COMPILER_H

#include "sluice/JIT/Executable.h"
#include "sluice/Support/PipelineOptions.h"
#include "sluice/Support/Target.h"

#include <functional>

namespace sluice {

struct CompileOptions {
  /// What diagnostics call the source.
  std::string sourceName = "<source>";
  /// The function to compile. If empty, `main` or else the only public one.
  std::string entry;
  /// If absent, the device's own. For `cpu` that is this very processor.
  std::optional<Target> target;
  PipelineOptions pipeline;
  /// Whether to report the remarks that explain optimizations too.
  bool remarks = false;
  /// Gets each warning and remark, as lines of text, on the calling thread.
  std::function<void(std::string_view)> onDiagnostic;
};

/// Compiles MLIR text or bytecode for `device`. A failure's message holds the
/// errors, each with its location and source line. Safe from any thread.
Result<Executable> compile(std::string_view source, runtime::Device device,
                           const CompileOptions &options = {});

} // namespace sluice

#endif // SLUICE_JIT_COMPILER_H
