//===- Arithmetic.h - Integers as linear forms over symbols ---------------===//
//
// Offsets, sizes and conditions are computed with. Nothing here models overflow
// beyond wrapping at 64 bits.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_ANALYSIS_ARITHMETIC_H
#define SLUICE_ANALYSIS_ARITHMETIC_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"

#include <deque>
#include <map>
#include <optional>
#include <vector>

namespace sluice {

/// A constant plus multiples of symbols.
struct Linear {
  /// A symbol's number and its coefficient, which is not 0.
  using Term = std::pair<unsigned, int64_t>;

  Linear(int64_t constant = 0) : constant(constant) {}
  static Linear ofSymbol(unsigned symbol);

  bool isConstant() const { return terms.empty(); }
  std::optional<int64_t> getConstant() const {
    return isConstant() ? std::optional(constant) : std::nullopt;
  }
  /// The symbol, if this is nothing more.
  std::optional<unsigned> getSymbol() const;

  bool operator==(const Linear &) const = default;
  bool operator<(const Linear &other) const {
    return constant != other.constant ? constant < other.constant
                                      : terms < other.terms;
  }

  int64_t constant;
  /// In the order of their symbols.
  llvm::SmallVector<Term, 1> terms;
};

Linear operator+(const Linear &a, const Linear &b);
Linear operator*(const Linear &a, int64_t factor);
inline Linear operator-(const Linear &a, const Linear &b) { return a + b * -1; }

// NOLINTNEXTLINE(readability-identifier-naming): found by llvm::hash_combine.
inline llvm::hash_code hash_value(const Linear &linear) {
  return llvm::hash_combine(linear.constant,
                            llvm::hash_combine_range(linear.terms));
}

/// Bounds that include their ends. The limits of the type mean no bound.
struct Interval {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  bool intersects(Interval other) const {
    return low <= other.high && other.low <= high;
  }
  Interval hull(Interval other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  bool operator==(const Interval &) const = default;
};

struct Symbol {
  enum Kind {
    /// One value that is not known.
    Input,
    /// Takes each value of its range, as the number of an iteration does.
    Counter,
    /// A counter in device code, which stops at a limit that is not known.
    OpenCounter,
    /// The address of a buffer.
    Address,
    Product,
    /// `lhs` over the positive constant `rhs`, rounded down.
    Quotient,
    Minimum,
    Maximum,
    /// These are conditions, whose value is 0 or 1.
    IsNonNegative,
    IsZero,
    Both,
  };
  Kind kind;
  Interval range;
  Linear lhs = {}, rhs = {};
};

/// The symbols, and the arithmetic that is not linear. Equal operations give
/// the same symbol.
class Symbols {
public:
  const Symbol &operator[](unsigned symbol) const { return symbols[symbol]; }
  unsigned size() const { return symbols.size(); }

  Linear create(Symbol::Kind kind, Interval range = {});
  Linear multiply(const Linear &a, const Linear &b);
  Linear floorDivide(const Linear &a, int64_t positive);
  Linear modulo(const Linear &a, int64_t positive) {
    return a - floorDivide(a, positive) * positive;
  }
  Linear minimum(const Linear &a, const Linear &b);
  Linear maximum(const Linear &a, const Linear &b);
  Linear isNonNegative(const Linear &a);
  Linear isZero(const Linear &a);
  Linear both(const Linear &a, const Linear &b);

  Interval getRange(const Linear &a) const;
  /// Whether `a` depends on a symbol that satisfies `predicate`.
  bool dependsOn(const Linear &a,
                 llvm::function_ref<bool(const Symbol &)> predicate) const;

  /// Whether integers can make all of `forms` non-negative, given that `facts`
  /// are. It errs towards yes where products or extrema are involved.
  bool isSatisfiable(llvm::ArrayRef<Linear> forms,
                     llvm::ArrayRef<Linear> facts);

  /// Whether systems have a solution, by their width and coefficients.
  using Answers = std::map<std::pair<size_t, std::vector<int64_t>>, bool>;

private:
  Linear derive(Symbol::Kind kind, Interval range, const Linear &lhs,
                const Linear &rhs = {});

  std::deque<Symbol> symbols;
  std::map<std::tuple<Symbol::Kind, Linear, Linear>, unsigned> derived;
  Answers answers;
};

} // namespace sluice

#endif // SLUICE_ANALYSIS_ARITHMETIC_H
