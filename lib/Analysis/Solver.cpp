//===- Solver.cpp - Whether linear constraints can hold -------------------===//

#include "sluice/Analysis/Arithmetic.h"

#include "mlir/Analysis/Presburger/IntegerRelation.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace sluice;

/// A system with more symbols than this is taken to have a solution.
constexpr size_t kMaxSymbols = 32;

namespace {
/// Forms that must be non-negative, with all that bears on their symbols.
class System {
public:
  System(const Symbols &symbols, Symbols::Answers &answers)
      : symbols(symbols), answers(answers) {}

  void add(const Linear &form);
  /// Adds those of `facts` that are connected to the system.
  void addRelevant(ArrayRef<Linear> facts);
  /// Adds that each product of non-negative factors is so too.
  void addSignsOfProducts();
  bool isSatisfiable() const;

private:
  void define(unsigned symbol);
  bool implies(const Linear &form) const;
  std::optional<bool> solveByIntervals() const;

  const Symbols &symbols;
  Symbols::Answers &answers;
  SmallVector<Linear> forms;
  SetVector<unsigned> used;
};
} // namespace

void System::add(const Linear &form) {
  forms.push_back(form);
  for (unsigned symbol : llvm::make_first_range(form.terms))
    define(symbol);
}

void System::define(unsigned symbol) {
  if (used.size() > kMaxSymbols || !used.insert(symbol))
    return;
  const auto &[kind, range, lhs, rhs] = symbols[symbol];
  Linear value = Linear::ofSymbol(symbol);
  if (range.low != INT64_MIN)
    add(value - range.low);
  if (range.high != INT64_MAX)
    add(range.high - value);
  if (kind == Symbol::Quotient) {
    Linear remainder = lhs - value * rhs.constant;
    add(remainder);
    add(rhs - 1 - remainder);
  } else if (kind == Symbol::Minimum || kind == Symbol::Maximum) {
    int64_t sign = kind == Symbol::Minimum ? 1 : -1;
    add((lhs - value) * sign);
    add((rhs - value) * sign);
  } else if (kind == Symbol::Product) {
    define(*lhs.getSymbol());
    define(*rhs.getSymbol());
  }
}

void System::addRelevant(ArrayRef<Linear> facts) {
  auto isUsed = [&](const Symbol &symbol) {
    return llvm::any_of(used,
                        [&](unsigned i) { return &symbols[i] == &symbol; });
  };
  SmallVector<const Linear *> rest(llvm::make_pointer_range(facts));
  for (size_t before = 0; std::exchange(before, rest.size()) != rest.size();)
    llvm::erase_if(rest, [&](const Linear *fact) {
      if (!symbols.dependsOn(*fact, isUsed))
        return false;
      add(*fact);
      return true;
    });
}

bool System::implies(const Linear &form) const {
  if (symbols.getRange(form).low >= 0)
    return true;
  System opposite = *this;
  opposite.add(-1 - form);
  return !opposite.isSatisfiable();
}

void System::addSignsOfProducts() {
  SmallVector<unsigned> products =
      llvm::filter_to_vector(used, [&](unsigned symbol) {
        return symbols[symbol].kind == Symbol::Product;
      });
  for (unsigned product : products) {
    const Symbol &p = symbols[product];
    if (p.range.low < 0 && implies(p.lhs) && implies(p.rhs))
      add(Linear::ofSymbol(product));
    // With x >= 0 and y >= z + 1, as for two chunks of one size: xy >= xz + x.
    for (unsigned other : products) {
      const Symbol &q = symbols[other];
      for (auto [x, y] : {std::tie(p.lhs, p.rhs), std::tie(p.rhs, p.lhs)})
        if (other != product && (x == q.lhs || x == q.rhs) && implies(x) &&
            implies(y - (x == q.lhs ? q.rhs : q.lhs) - 1))
          add(Linear::ofSymbol(product) - Linear::ofSymbol(other) - x);
    }
  }
}

/// Answers if no form has two symbols, which is the usual case.
std::optional<bool> System::solveByIntervals() const {
  llvm::SmallDenseMap<unsigned, Interval> ranges;
  bool isDecided = true;
  for (const Linear &form : forms) {
    if (form.isConstant() && form.constant < 0)
      return false;
    if (form.terms.size() != 1 || form.constant == INT64_MIN) {
      isDecided &= form.isConstant();
      continue;
    }
    auto [symbol, factor] = form.terms.front();
    auto &[low, high] = ranges[symbol];
    if (factor > 0)
      low = std::max(low, llvm::divideCeilSigned(-form.constant, factor));
    else
      high = std::min(high, llvm::divideFloorSigned(-form.constant, factor));
    if (low > high)
      return false;
  }
  return isDecided ? std::optional(true) : std::nullopt;
}

bool System::isSatisfiable() const {
  if (std::optional<bool> answer = solveByIntervals())
    return *answer;
  if (used.size() > kMaxSymbols)
    return true;
  // Paths and iterations ask the same of different symbols again and again.
  size_t width = used.size() + 1;
  std::vector<int64_t> rows(forms.size() * width);
  for (auto [i, form] : llvm::enumerate(forms)) {
    for (auto [symbol, factor] : form.terms)
      rows[i * width + (llvm::find(used, symbol) - used.begin())] = factor;
    rows[i * width + used.size()] = form.constant;
  }
  auto [entry, isNew] = answers.try_emplace({width, rows});
  if (!isNew)
    return entry->second;
  presburger::IntegerPolyhedron set(
      presburger::PresburgerSpace::getSetSpace(used.size()));
  for (size_t first = 0; first != rows.size(); first += width)
    set.addInequality(ArrayRef(rows).slice(first, width));
  set.removeTrivialRedundancy();
  return entry->second = !set.isIntegerEmpty();
}

bool Symbols::isSatisfiable(ArrayRef<Linear> forms, ArrayRef<Linear> facts) {
  System system(*this, answers);
  for (const Linear &form : forms) {
    if (getRange(form).high < 0)
      return false;
    system.add(form);
  }
  system.addRelevant(facts);
  system.addSignsOfProducts();
  return system.isSatisfiable();
}
