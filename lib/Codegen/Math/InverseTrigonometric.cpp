//===- InverseTrigonometric.cpp - asin, acos, atan and atan2 --------------===//

#include "Math/Functions.h"
#include "Math/Tables.h"

using namespace sluice;
using namespace sluice::formula;

/// `quarters` right angles plus `angle`, where `quarters` is 0, 1 or 2.
static Expr addRightAngles(Expr quarters, Pair angle) {
  return (timesExactly(constantPair(kHalfPi, quarters), quarters) + angle).high;
}

/// asin(|x|) if `isSmall`, and otherwise acos(|x|), which is
/// 2 asin(sqrt((1 - |x|) / 2)).
static Pair smallerAngle(Expr size, Expr isSmall) {
  Expr square = select(isSmall, size * size, (1 - size) * 0.5);
  Pair sine = select(isSmall, toPair(size), squareRoot(square));
  Pair angle = sine + sine.high * square * polynomial(kAsin, square);
  return select(isSmall, angle, timesExactly(angle, 2));
}

Expr formula::asin(Expr x) {
  Expr size = abs(x);
  Expr isSmall = size <= 0.5;
  Pair angle = smallerAngle(size, isSmall);
  Expr far = addRightAngles(x.constant(1), timesExactly(angle, -1));
  return select(size <= 1, copySign(select(isSmall, angle.high, far), x), kNaN);
}

Expr formula::acos(Expr x) {
  Expr size = abs(x);
  Expr isSmall = size <= 0.5;
  Expr sign = copySign(1, x);
  Pair angle =
      timesExactly(smallerAngle(size, isSmall), select(isSmall, -sign, sign));
  return select(size <= 1, addRightAngles(select(isSmall, 1, 1 - sign), angle),
                kNaN);
}

/// atan(small / large), for 0 <= small <= large.
static Pair angleOfRatio(Expr small, Expr large) {
  // Keep the divisor's reciprocal, and the remainder, clear of underflow.
  int reach = 2 * large.getPrecision() + 12;
  Expr factor =
      select(large > twoTo(reach), twoTo(-32), large.constant(twoTo(reach)));
  Expr ratio = (toPair(small * factor) / toPair(large * factor)).high;
  ratio = select((small == 0) | (large == kInfinity), 0, ratio);

  Expr square = ratio * ratio;
  return select((small == large) & (small > 0),
                timesExactly(constantPair(kHalfPi, large), 0.5),
                exactSum(ratio, ratio * square * polynomial(kAtan, square)));
}

Expr formula::atan2(Expr y, Expr x) {
  Expr run = abs(x);
  Expr rise = abs(y);
  Expr isSteep = rise > run;
  Pair angle =
      angleOfRatio(select(isSteep, run, rise), select(isSteep, rise, run));
  Expr sign = copySign(1, x);
  Expr result =
      addRightAngles(select(isSteep, 1, 1 - sign),
                     timesExactly(angle, select(isSteep, -sign, sign)));
  return select(isNaN(x) | isNaN(y), kNaN, copySign(result, y));
}

Expr formula::atan(Expr x) { return atan2(x, x.constant(1)); }
