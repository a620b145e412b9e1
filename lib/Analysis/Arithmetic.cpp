//===- Arithmetic.cpp - Integers as linear forms over symbols -------------===//

#include "sluice/Analysis/Arithmetic.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace sluice;

/// A product with more terms than this is taken as unknown.
constexpr size_t kMaxTerms = 16;

static int64_t addWrapping(uint64_t a, uint64_t b) { return a + b; }
static int64_t multiplyWrapping(uint64_t a, uint64_t b) { return a * b; }

Linear Linear::ofSymbol(unsigned symbol) {
  Linear result;
  result.terms.emplace_back(symbol, 1);
  return result;
}

std::optional<unsigned> Linear::getSymbol() const {
  if (constant == 0 && terms.size() == 1 && terms[0].second == 1)
    return terms[0].first;
  return std::nullopt;
}

Linear sluice::operator+(const Linear &a, const Linear &b) {
  Linear sum = a;
  sum.constant = addWrapping(a.constant, b.constant);
  for (Linear::Term term : b.terms) {
    auto *place = lower_bound(sum.terms, term, less_first());
    if (place == sum.terms.end() || place->first != term.first)
      sum.terms.insert(place, term);
    else if ((place->second = addWrapping(place->second, term.second)) == 0)
      sum.terms.erase(place);
  }
  return sum;
}

Linear sluice::operator*(const Linear &a, int64_t factor) {
  Linear product(multiplyWrapping(a.constant, factor));
  for (auto [symbol, coefficient] : a.terms)
    if (int64_t scaled = multiplyWrapping(coefficient, factor))
      product.terms.emplace_back(symbol, scaled);
  return product;
}

Linear Symbols::create(Symbol::Kind kind, Interval range) {
  if (range.low == range.high)
    return range.low;
  symbols.push_back({kind, range});
  return Linear::ofSymbol(symbols.size() - 1);
}

Linear Symbols::derive(Symbol::Kind kind, Interval range, const Linear &lhs,
                       const Linear &rhs) {
  if (range.low == range.high)
    return range.low;
  auto [entry, isNew] = derived.try_emplace({kind, lhs, rhs}, symbols.size());
  if (isNew)
    symbols.push_back({kind, range, lhs, rhs});
  return Linear::ofSymbol(entry->second);
}

Linear Symbols::multiply(const Linear &a, const Linear &b) {
  if (a.terms.size() * b.terms.size() > kMaxTerms)
    return create(Symbol::Input);
  Linear product = a * b.constant + (b - b.constant) * a.constant;
  for (auto [x, xFactor] : a.terms)
    for (auto [y, yFactor] : b.terms) {
      Interval range;
      if (symbols[x].range.low >= 0 && symbols[y].range.low >= 0)
        range.low = 0;
      Linear term =
          derive(Symbol::Product, range, Linear::ofSymbol(std::min(x, y)),
                 Linear::ofSymbol(std::max(x, y)));
      product = product + term * xFactor * yFactor;
    }
  return product;
}

Linear Symbols::floorDivide(const Linear &a, int64_t positive) {
  Linear whole(divideFloorSigned(a.constant, positive));
  Linear rest(mod(a.constant, positive));
  for (auto [symbol, coefficient] : a.terms)
    if (coefficient % positive == 0)
      whole.terms.emplace_back(symbol, coefficient / positive);
    else
      rest.terms.emplace_back(symbol, coefficient);
  Interval range = getRange(rest);
  if (range.low != INT64_MIN)
    range.low = divideFloorSigned(range.low, positive);
  if (range.high != INT64_MAX)
    range.high = divideFloorSigned(range.high, positive);
  return whole + derive(Symbol::Quotient, range, rest, positive);
}

Linear Symbols::minimum(const Linear &a, const Linear &b) {
  if (std::optional<int64_t> isBLess = isNonNegative(a - b).getConstant())
    return *isBLess ? b : a;
  Interval x = getRange(a), y = getRange(b);
  return derive(Symbol::Minimum,
                {std::min(x.low, y.low), std::min(x.high, y.high)}, a, b);
}

Linear Symbols::maximum(const Linear &a, const Linear &b) {
  if (std::optional<int64_t> isBLess = isNonNegative(a - b).getConstant())
    return *isBLess ? a : b;
  Interval x = getRange(a), y = getRange(b);
  return derive(Symbol::Maximum,
                {std::max(x.low, y.low), std::max(x.high, y.high)}, a, b);
}

Linear Symbols::isNonNegative(const Linear &a) {
  Interval range = getRange(a);
  return derive(Symbol::IsNonNegative, {range.low >= 0, range.high >= 0}, a);
}

Linear Symbols::isZero(const Linear &a) {
  Interval range = getRange(a);
  if (range == Interval{0, 1})
    return 1 - a;
  Interval zero{0, 0};
  return derive(Symbol::IsZero, {range == zero, range.intersects(zero)}, a);
}

Linear Symbols::both(const Linear &a, const Linear &b) {
  if (a.isConstant() || b.isConstant())
    return multiply(a, b);
  return derive(Symbol::Both, {0, 1}, a, b);
}

/// Adds `bound * factor` to `sum`, which becomes `endless` if either is no
/// bound or the result does not fit.
static void accumulate(int64_t &sum, int64_t bound, int64_t factor,
                       int64_t endless) {
  int64_t product = 0;
  if (sum == endless || bound == INT64_MIN || bound == INT64_MAX ||
      MulOverflow(bound, factor, product) || AddOverflow(sum, product, sum))
    sum = endless;
}

Interval Symbols::getRange(const Linear &a) const {
  Interval sum{a.constant, a.constant};
  for (auto [symbol, factor] : a.terms) {
    auto [low, high] = symbols[symbol].range;
    accumulate(sum.low, factor > 0 ? low : high, factor, INT64_MIN);
    accumulate(sum.high, factor > 0 ? high : low, factor, INT64_MAX);
  }
  return sum;
}

bool Symbols::dependsOn(const Linear &a,
                        function_ref<bool(const Symbol &)> predicate) const {
  SmallVector<unsigned> worklist(make_first_range(a.terms));
  SmallDenseSet<unsigned> seen;
  while (!worklist.empty()) {
    unsigned next = worklist.pop_back_val();
    if (!seen.insert(next).second)
      continue;
    if (predicate(symbols[next]))
      return true;
    append_range(worklist, make_first_range(symbols[next].lhs.terms));
    append_range(worklist, make_first_range(symbols[next].rhs.terms));
  }
  return false;
}
