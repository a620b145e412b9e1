//===- MathExpansion.h - Math in terms of simpler ops ---------------------===//
//
// These patterns take scalars and vectors, and suit any target.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_CODEGEN_MATH_MATHEXPANSION_H
#define SLUICE_LIB_CODEGEN_MATH_MATHEXPANSION_H

#include "mlir/IR/PatternMatch.h"

namespace sluice {

/// Computes all bf16 ops, and math on f16, in f32, rounding after each op.
void populateNarrowFloatPatterns(mlir::RewritePatternSet &patterns);

/// Expands integer powers, small constant powers, `sincos` and `clampf`.
void populateCompoundMathPatterns(mlir::RewritePatternSet &patterns);

/// Gives `value * 2^exponent` for f32 and i32 with one rounding. The exponent
/// is from -150 to 128, or arbitrary if the value is NaN.
using ScaleFn = mlir::Value (*)(mlir::ImplicitLocOpBuilder &, mlir::Value value,
                                mlir::Value exponent);

/// A ScaleFn for targets that have no instruction for it.
mlir::Value scaleByMultiplying(mlir::ImplicitLocOpBuilder &builder,
                               mlir::Value value, mlir::Value exponent);

/// Replaces f32 `exp`, `tanh` and `erf` with polynomials. NaN, infinities,
/// signed zeros and subnormal results come out as libm's do.
void populatePolynomialPatterns(mlir::RewritePatternSet &patterns,
                                ScaleFn scale);

/// Expands scalar f32 and f64 math, `arith.remf` and the counts of leading and
/// trailing zeros for a target with no math library, such as a Vulkan shader.
/// Use it beside the narrow float and compound patterns. It creates arith and
/// scf ops, and `absf`, `copysign`, `floor`, `ceil`, `roundeven`, `sqrt` and
/// `ctpop`. An f32 op needs only f32 and i32.
///
/// The target must evaluate an op that lacks the `contract` flag as written.
/// It need not have a fused multiply-add, subnormals, or a correctly rounded
/// quotient or square root.
void populatePortableMathPatterns(mlir::RewritePatternSet &patterns);

} // namespace sluice

#endif // SLUICE_LIB_CODEGEN_MATH_MATHEXPANSION_H
