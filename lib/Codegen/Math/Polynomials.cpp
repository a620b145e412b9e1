//===- Polynomials.cpp - f32 exp, tanh and erf ----------------------------===//
//
// Each table is a minimax fit of the function named above it, weighted by the
// relative error of the final result, lowest power first. All fits are good to
// a third of a unit in the last place or better; the rest is rounding.
//
//===----------------------------------------------------------------------===//

#include "Math/MathExpansion.h"
#include "Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace sluice;

/// exp(r) for |r| <= ln(2) / 2.
static constexpr float kExp[] = {1.0F,           1.0F,           0x1.fffffcp-2F,
                                 0x1.555492p-3F, 0x1.5558f2p-5F, 0x1.1239e2p-7F,
                                 0x1.6a2434p-10F};
/// (tanh(x) / x - 1) / s in s = x^2, for |x| < 0.625.
static constexpr float kTanh[] = {-0x1.555532p-2F, 0x1.110726p-3F,
                                  -0x1.b83c5ap-5F, 0x1.52269ap-6F,
                                  -0x1.75e1c4p-8F};
/// erf(x) / x - 1 in x^2, for |x| < 1.
static constexpr float kErf[] = {
    0x1.06eba8p-3F, -0x1.81273ep-2F,  0x1.ce2cf8p-4F, -0x1.b7f90cp-6F,
    0x1.5405b2p-8F, -0x1.a3f6fcp-11F, 0x1.496a28p-14F};
/// log(1 - erf(1 + t)) for 0 <= t <= 3.
static constexpr float kErfTail[] = {-0x1.d97fcp+0F,  -0x1.51c96ap+1F,
                                     -0x1.afba94p-1F, -0x1.503ca8p-5F,
                                     0x1.286926p-7F,  -0x1.2f5bbap-10F};

namespace {
/// Arithmetic on f32 scalars or vectors of one type.
class Floats {
public:
  Floats(ImplicitLocOpBuilder &builder, Type type, ScaleFn scale)
      : builder(builder), type(type), scale(scale) {}

  Value exp(Value x);
  Value tanh(Value x);
  Value erf(Value x);

private:
  Value constant(float value) {
    return createScalarOrSplatConstant(builder, builder.getLoc(), type,
                                       APFloat(value));
  }
  Value sub(Value a, Value b) { return arith::SubFOp::create(builder, a, b); }
  Value mul(Value a, Value b) { return arith::MulFOp::create(builder, a, b); }
  /// `a * b + c`, fused where the target can.
  Value mulAdd(Value a, Value b, Value c) {
    auto flags = arith::FastMathFlags::contract;
    return arith::AddFOp::create(
        builder, arith::MulFOp::create(builder, a, b, flags), c, flags);
  }
  Value polynomial(ArrayRef<float> coefficients, Value x) {
    Value sum = constant(coefficients.back());
    for (float coefficient : llvm::reverse(coefficients.drop_back()))
      sum = mulAdd(sum, x, constant(coefficient));
    return sum;
  }
  /// `a < b ? less : otherwise`. A NaN takes `otherwise`.
  Value ifLess(Value a, Value b, Value less, Value otherwise) {
    return arith::SelectOp::create(
        builder,
        arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, a, b), less,
        otherwise);
  }
  /// These two keep a NaN, and are one instruction on x86.
  Value atMost(Value x, float limit) {
    Value bound = constant(limit);
    return ifLess(bound, x, bound, x);
  }
  Value atLeast(Value x, float limit) {
    Value bound = constant(limit);
    return ifLess(x, bound, bound, x);
  }
  Value expInRange(Value x);

  ImplicitLocOpBuilder &builder;
  Type type;
  ScaleFn scale;
};
} // namespace

Value sluice::scaleByMultiplying(ImplicitLocOpBuilder &builder, Value value,
                                 Value exponent) {
  auto constant = [&](int64_t number) {
    return createScalarOrSplatConstant(builder, builder.getLoc(),
                                       exponent.getType(), number);
  };
  // Each half of the exponent is that of a normal number.
  Value half = arith::ShRSIOp::create(builder, exponent, constant(1));
  Value rest = arith::SubIOp::create(builder, exponent, half);
  for (Value part : {half, rest}) {
    Value biased = arith::AddIOp::create(builder, part, constant(127));
    Value power = arith::BitcastOp::create(
        builder, value.getType(),
        arith::ShLIOp::create(builder, biased, constant(23)));
    value = arith::MulFOp::create(builder, value, power);
  }
  return value;
}

/// exp(x) = 2^n * exp(x - n ln(2)), for -104 <= x <= 89 or NaN.
Value Floats::expInRange(Value x) {
  // Adding this rounds to an integer, and leaves it in the low bits.
  constexpr float kShifter = 0x1.8p23F;
  // ln(2) in two parts. The first is short enough to multiply by n exactly.
  constexpr float kLn2High = 0x1.62e4p-1F;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

  Value shifter = constant(kShifter);
  Value shifted = mulAdd(x, constant(std::numbers::log2e_v<float>), shifter);
  Value n = sub(shifted, shifter);
  Value r = mulAdd(n, constant(-kLn2High), x);
  r = mulAdd(n, constant(-kLn2Low), r);

  Type bits = withElementType(type, builder.getI32Type());
  Value shiftedBits = arith::BitcastOp::create(builder, bits, shifted);
  Value exponent = arith::SubIOp::create(
      builder, shiftedBits, arith::BitcastOp::create(builder, bits, shifter));
  return scale(builder, polynomial(kExp, r), exponent);
}

Value Floats::exp(Value x) {
  // Beyond these bounds the result is 0 or infinity, as it is at them.
  return expInRange(atLeast(atMost(x, 89), -104));
}

Value Floats::tanh(Value x) {
  Value size = math::AbsFOp::create(builder, x);
  Value square = mul(x, x);
  Value scaled = mul(size, square);
  Value near = mulAdd(scaled, polynomial(kTanh, square), size);

  Value one = constant(1);
  Value capped = atMost(size, 10);
  Value power = expInRange(arith::AddFOp::create(builder, capped, capped));
  Value divisor = arith::AddFOp::create(builder, power, one);
  Value far = sub(one, arith::DivFOp::create(builder, constant(2), divisor));
  return math::CopySignOp::create(builder,
                                  ifLess(size, constant(0.625F), near, far), x);
}

Value Floats::erf(Value x) {
  Value size = math::AbsFOp::create(builder, x);
  Value near = mulAdd(size, polynomial(kErf, mul(x, x)), size);

  Value one = constant(1);
  Value far =
      sub(one, expInRange(polynomial(kErfTail, sub(atMost(size, 4), one))));
  return math::CopySignOp::create(builder, ifLess(size, one, near, far), x);
}

namespace {
template <typename Op, Value (Floats::*Approximate)(Value)>
struct Approximation : OpRewritePattern<Op> {
  Approximation(MLIRContext *context, ScaleFn scale)
      : OpRewritePattern<Op>(context, /*benefit=*/2), scale(scale) {}

  LogicalResult matchAndRewrite(Op op,
                                PatternRewriter &rewriter) const override {
    if (!getElementTypeOrSelf(op.getType()).isF32())
      return failure();
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    Floats floats(builder, op.getType(), scale);
    rewriter.replaceOp(op, (floats.*Approximate)(op.getOperand()));
    return success();
  }

  ScaleFn scale;
};
} // namespace

void sluice::populatePolynomialPatterns(RewritePatternSet &patterns,
                                        ScaleFn scale) {
  patterns.add<Approximation<math::ExpOp, &Floats::exp>,
               Approximation<math::TanhOp, &Floats::tanh>,
               Approximation<math::ErfOp, &Floats::erf>>(patterns.getContext(),
                                                         scale);
}
