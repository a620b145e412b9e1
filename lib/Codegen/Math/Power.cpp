//===- Power.cpp - pow, integer powers and cbrt ---------------------------===//
//
// x^y = exp(y log(x)). The exponential multiplies an error in its argument by
// up to 745, so the logarithm and the product are pairs.
//
//===----------------------------------------------------------------------===//

#include "Math/Functions.h"
#include "Math/Tables.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace sluice;
using namespace sluice::formula;

/// `size` to a power that is not so large that its product with the logarithm
/// overflows.
static Expr powerOfSize(Expr size, Pair y) {
  Pair product = preciseLog(size) * y;
  Expr bounded =
      clamp(product.high, getExpUnderflow(size), getExpOverflow(size));
  auto [fraction, n] =
      scaledExp(Pair{bounded, select(bounded == product.high, product.low, 0)});

  Expr ofZeroOrInfinity =
      select((size == 0) ^ (y.high > 0), kInfinity, size.constant(0));
  Expr result = select((size == 0) | (size == kInfinity), ofZeroOrInfinity,
                       scale(fraction.high, n));
  result = select(isNaN(size) | isNaN(y.high), kNaN, result);
  return select((size == 1) | (y.high == 0), 1, result);
}

Expr formula::pow(Expr x, Expr y) {
  // This power of even the neighbours of 1 is out of range.
  double limit = twoTo(x.getPrecision() + 10);
  Expr size = abs(x);
  Expr result = powerOfSize(size, toPair(clamp(y, -limit, limit)));

  Expr isWhole = floor(y) == y;
  Expr half = y * 0.5;
  result = select(isWhole & (floor(half) != half), copySign(result, x), result);
  return select((x < 0) & (size < kInfinity) & ~isWhole, kNaN, result);
}

Expr formula::powi(Expr x, Expr n) {
  mlir::ImplicitLocOpBuilder &builder = x.getBuilder();
  mlir::Type word = toBits(x).getType();
  auto toWord = [&](Expr integer) {
    return x.with(mlir::convertScalarToDtype(builder, builder.getLoc(),
                                             integer.getValue(), word,
                                             /*isUnsignedCast=*/false));
  };
  // Past a word's range, only an exponent's sign and parity matter.
  Expr bounded = n;
  if (n.getWidth() > x.getWidth()) {
    Expr largest = n.bitPattern(llvm::maxIntN(x.getWidth()));
    bounded = atLeast(atMost(n, largest), ~largest);
  }
  Expr result = powerOfSize(abs(x), integerToPair(toWord(bounded)));
  // Lavapipe gives wrong lanes for a select on the parity of an i64.
  Expr sign = toBits(x) & (toWord(n) << (x.getWidth() - 1));
  return fromBits(toBits(result) | sign);
}

Expr formula::cbrt(Expr x) {
  return copySign(powerOfSize(abs(x), constantPair(kThird, x)), x);
}
