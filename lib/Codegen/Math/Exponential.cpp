//===- Exponential.cpp - exp, exp2 and expm1 ------------------------------===//
//
// exp(x) = 2^n exp(r), where r = x - n ln(2) is at most ln(2) / 2 in size.
//
//===----------------------------------------------------------------------===//

#include "Math/Functions.h"
#include "Math/Tables.h"

#include <numbers>

using namespace sluice;
using namespace sluice::formula;

using std::numbers::ln2;
using std::numbers::log2e;

double formula::getExpUnderflow(Expr like) {
  return -std::ceil((like.getMaxExponent() + like.getPrecision() - 1) * ln2);
}

double formula::getExpOverflow(Expr like) {
  return std::ceil((like.getMaxExponent() + 1) * ln2);
}

static Expr expNearZero(Expr r) {
  return mulAdd(mulAdd(polynomial(kExp, r), r, 1), r, 1);
}

Scaled<Expr> formula::scaledExp(Expr x) {
  Whole n = nearestWhole(x, log2e);
  Expr r = x;
  for (double part : x.choose(kLn2Parts))
    r = orderedMulAdd(n.real, -part, r);
  return {expNearZero(r), n.integer};
}

/// exp(r) - 1, and n.
static Scaled<Pair> reducedExpm1(Pair x) {
  Whole n = nearestWhole(x.high, log2e);
  llvm::ArrayRef<double> parts = x.high.choose(kLn2Parts);
  Pair r = exactSum(x.high - n.real * parts[0], x.low - n.real * parts[1]);
  Pair square = r * r;
  Expr rest = square.high * r.high * polynomial(kExpm1, r.high);
  return {r + timesExactly(square, 0.5) + rest, n.integer};
}

Scaled<Pair> formula::scaledExp(Pair x) {
  auto [fraction, n] = reducedExpm1(x);
  return {fraction + 1, n};
}

Expr formula::expInRange(Expr x) {
  auto [fraction, n] = scaledExp(x);
  return scale(fraction, n);
}

Expr formula::exp(Expr x) {
  return expInRange(clamp(x, getExpUnderflow(x), getExpOverflow(x)));
}

Expr formula::exp2(Expr x) {
  int largest = x.getMaxExponent();
  x = clamp(x, -largest - x.getPrecision(), largest + 1);
  Whole n = nearestWhole(x, 1);
  return scale(expNearZero((x - n.real) * ln2), n.integer);
}

Expr formula::expm1(Expr x) {
  int precision = x.getPrecision();
  auto [fraction, n] =
      reducedExpm1(toPair(clamp(x, -precision, getExpOverflow(x))));
  // 2^n (fraction + 1 - 2^-n), which overflows only if the result does.
  Pair sum = fraction + exactSum(1, scale(x.constant(-1), 0 - n));
  return select(abs(x) < twoTo(-precision), x, scale(sum.high, n));
}
