//===- Accumulator.h - Arithmetic on a reduction's running value ----------===//

#ifndef SLUICE_LIB_CODEGEN_CPU_ACCUMULATOR_H
#define SLUICE_LIB_CODEGEN_CPU_ACCUMULATOR_H

#include "CPU/VectorBody.h"

namespace sluice::cpu {

/// Applies the combiner's op to two scalars or vectors of its own type.
mlir::Value combine(mlir::ImplicitLocOpBuilder &builder,
                    const Combiner &combiner, mlir::Value lhs, mlir::Value rhs);

/// Returns `accumulator` updated with the term that `body` has computed.
mlir::Value accumulate(mlir::ImplicitLocOpBuilder &builder,
                       const Combiner &combiner, mlir::Value accumulator,
                       const VectorBody &body);

/// Combines the lanes of `vector`, whose length is a power of two.
mlir::Value combineLanes(mlir::ImplicitLocOpBuilder &builder,
                         const Combiner &combiner, mlir::Value vector);

} // namespace sluice::cpu

#endif // SLUICE_LIB_CODEGEN_CPU_ACCUMULATOR_H
