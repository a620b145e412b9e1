//===- Matmul.h - Loop nests that are matrix products ---------------------===//

#ifndef SLUICE_LIB_CODEGEN_GPU_MATMUL_H
#define SLUICE_LIB_CODEGEN_GPU_MATMUL_H

#include "GPU/ThreadEmitter.h"
#include "KernelModule.h"

namespace sluice::gpugen {

/// Describes the emitter's nest if all it does is add a product of float
/// matrices, or a batch of them, to its output. Each operand must start at the
/// first element of its view. Emits the shape as host code.
std::optional<MatmulDescription> matchMatmul(const ThreadEmitter &emitter);

} // namespace sluice::gpugen

#endif // SLUICE_LIB_CODEGEN_GPU_MATMUL_H
