//===- Loops.cpp - Following a loop without running all of it -------------===//
//
// A short loop is unrolled. Any other is taken to settle, after a warm-up, into
// a period: the number of iterations after which buffers and handles have gone
// round. Its first iterations are run as they are, which covers short trips.
// Long ones are covered by three more rounds of one period each:
//
//   warm-up, round | skip m rounds | round A | skip n rounds | rounds B and C
//
// m and n are counters, so A is any round, and B and C are any later pair. B
// against C finds the races between neighbours. A against C finds those between
// iterations further apart, whose order is at least what it is here.
//
//===----------------------------------------------------------------------===//

#include "Explorer.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace sluice;
using namespace sluice::races;

/// The most iterations that are unrolled, of one loop and of a nest.
constexpr int64_t kMaxTrips = 32, kMaxNestedTrips = 256;
constexpr int64_t kMaxPeriod = 12;

/// The constant by which `op` takes a remainder, or 0.
static int64_t getModulus(Operation *op) {
  int64_t modulus = 0;
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    apply.getMap().getResult(0).walk([&](AffineExpr expr) {
      if (expr.getKind() == AffineExprKind::Mod)
        if (auto constant = dyn_cast<AffineConstantExpr>(
                cast<AffineBinaryOpExpr>(expr).getRHS()))
          modulus = constant.getValue();
    });
  bool isMask = isa<arith::AndIOp, index::AndOp>(op);
  APInt value;
  if ((isMask ||
       isa<arith::RemSIOp, arith::RemUIOp, index::RemSOp, index::RemUOp>(op)) &&
      matchPattern(op->getOperand(1), m_ConstantInt(&value)))
    modulus = value.getLimitedValue(kMaxPeriod + 1) + isMask;
  return modulus;
}

class Explorer::LoopRunner {
public:
  LoopRunner(Explorer &explorer, Operation *op);
  Paths run(Paths paths);

private:
  void findPeriod();
  std::optional<size_t> findSource(Value value) const;
  std::array<Linear, 3> getBounds(Path &path);
  std::optional<int64_t> getTripCount(Paths &paths);

  void start(Paths &paths);
  /// Runs one iteration. With `isLast`, only as far as its test.
  void step(Paths &paths, bool mayExit, bool isLast = false);
  void steps(Paths &paths, int64_t count, bool mayExit) {
    for (int64_t i = 0; i != count; ++i)
      step(paths, mayExit);
  }
  void remember(Paths &paths);
  void skipRounds(Paths &paths);
  const Known *extrapolate(Type type, const Known *before, const Known *now,
                           const Linear &rounds);

  Explorer &explorer;
  Symbols &symbols;
  Operation *op;
  LoopLikeOpInterface loop;
  scf::WhileOp whileOp;
  Block &body;
  /// Null unless the loop counts.
  Value variable;
  /// What passes from one iteration to the next, and where it comes from.
  SmallVector<Value> carried, yielded;

  int64_t warmUp = 1, period = 1;
  /// Symbols, buffers and handles from these on were made in the loop.
  unsigned firstSymbol, firstBuffer, firstHandle;
  Paths exits;
};

Explorer::LoopRunner::LoopRunner(Explorer &explorer, Operation *op)
    : explorer(explorer), symbols(explorer.symbols), op(op), loop(op),
      whileOp(dyn_cast<scf::WhileOp>(op)), body(op->getRegion(0).front()),
      firstSymbol(symbols.size()),
      firstBuffer(explorer.evaluator.getNumBuffers()),
      firstHandle(explorer.handles.size()) {
  if (isa<scf::ForOp, scf::WhileOp, affine::AffineForOp>(op)) {
    llvm::append_range(carried, loop.getRegionIterArgs());
    llvm::append_range(yielded, loop.getYieldedValues());
  }
  variable = loop.getSingleInductionVar().value_or(Value());
}

/// The carried value that `value` may be a copy of.
std::optional<size_t> Explorer::LoopRunner::findSource(Value value) const {
  if (const auto *found = llvm::find(carried, value); found != carried.end())
    return found - carried.begin();
  scf::WhileOp outer = whileOp;
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    if (!outer || argument.getOwner() != outer.getAfterBody())
      return std::nullopt;
    return findSource(
        outer.getConditionOp().getArgs()[argument.getArgNumber()]);
  }
  if (auto branch = value.getDefiningOp<scf::IfOp>();
      branch && op->isAncestor(branch))
    for (Region *region : branch.getRegions())
      if (auto source = findSource(region->front().back().getOperand(
              cast<OpResult>(value).getResultNumber())))
        return source;
  return std::nullopt;
}

void Explorer::LoopRunner::findPeriod() {
  auto repeatEvery = [&](int64_t length) {
    if (length > 1 && length <= kMaxPeriod &&
        std::lcm(period, length) <= kMaxPeriod)
      period = std::lcm(period, length);
  };
  auto sources = llvm::map_to_vector(
      yielded, [&](Value value) { return findSource(value); });
  for (auto [first, value] : llvm::enumerate(yielded)) {
    int64_t length = 1;
    std::optional<size_t> next = sources[first];
    for (; next && next != first && length <= kMaxPeriod; ++length)
      next = sources[*next];
    if (next == first)
      repeatEvery(length);
    else if (!next)
      warmUp = std::max(warmUp, length);
    if (isa_and_present<arith::XOrIOp, arith::SubIOp, arith::SelectOp>(
            value.getDefiningOp()))
      repeatEvery(2);
  }

  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    if (isa<DispatchOp>(inner))
      return WalkResult::skip();
    if (func::FuncOp callee = explorer.outlines.getCallee(inner))
      callee.walk([&](Operation *part) { repeatEvery(getModulus(part)); });
    repeatEvery(getModulus(inner));
    return WalkResult::advance();
  });
}

/// The lower bound, the upper bound and the step of a loop that counts.
std::array<Linear, 3> Explorer::LoopRunner::getBounds(Path &path) {
  PathScope scope(explorer, path);
  auto affineFor = dyn_cast<affine::AffineForOp>(op);
  if (!affineFor)
    return {scope.getNumber(*loop.getSingleLowerBound()),
            scope.getNumber(*loop.getSingleUpperBound()),
            scope.getNumber(*loop.getSingleStep())};
  auto reduce = [&](affine::AffineBound bound, auto combine) {
    SmallVector<Linear> forms =
        explorer.evaluator.evaluate(bound.getMap(), bound.getOperands(), scope);
    for (const Linear &form : llvm::drop_begin(forms))
      forms.front() = (symbols.*combine)(forms.front(), form);
    return forms.front();
  };
  return {reduce(affineFor.getLowerBound(), &Symbols::maximum),
          reduce(affineFor.getUpperBound(), &Symbols::minimum),
          affineFor.getStepAsInt()};
}

/// The greatest on any path, if all are constant.
std::optional<int64_t> Explorer::LoopRunner::getTripCount(Paths &paths) {
  if (!variable)
    return std::nullopt;
  int64_t most = 0;
  for (Path &path : paths) {
    auto [start, end, stride] = getBounds(path);
    std::optional<int64_t> span = (end - start).getConstant();
    if (!span || stride.getConstant().value_or(0) <= 0)
      return std::nullopt;
    most = std::max(most, llvm::divideCeilSigned(*span, stride.constant));
  }
  return most;
}

void Explorer::LoopRunner::start(Paths &paths) {
  for (Path &path : paths) {
    explorer.bind(path, carried, loop.getInits());
    if (!variable)
      continue;
    auto [first, end, stride] = getBounds(path);
    explorer.bind(path, variable, explorer.evaluator.keep(Known{first}));
    if (!stride.isConstant())
      path.facts.push_back(stride - 1);
  }
}

void Explorer::LoopRunner::step(Paths &paths, bool mayExit, bool isLast) {
  Paths going, leaving;
  ValueRange results = carried;
  if (whileOp) {
    scf::ConditionOp test = whileOp.getConditionOp();
    explorer.visit(body, paths);
    going = explorer.takeWhere(paths, [&](Path &path) {
      return explorer.get(path, test.getCondition()).number;
    });
    leaving = std::move(paths);
    results = test.getArgs();
  } else if (variable) {
    for (Path &path : paths) {
      Linear room =
          getBounds(path)[1] - explorer.get(path, variable).number - 1;
      explorer.splitOnSign(std::move(path), room, going, leaving);
    }
  } else {
    // Nothing is known of where a loop over several variables is.
    explorer.bindUnknown(paths, body.getArguments());
    going = leaving = paths;
  }
  if (mayExit)
    for (Path &path : leaving) {
      explorer.bind(path, op->getResults(), results);
      exits.push_back(std::move(path));
    }

  paths = isLast ? Paths() : std::move(going);
  Block &rest = op->getRegions().back().front();
  if (whileOp)
    for (Path &path : paths)
      explorer.bind(path, rest.getArguments(), results);
  explorer.visit(rest, paths);
  for (Path &path : paths) {
    explorer.bind(path, carried, yielded);
    if (variable)
      explorer.bind(
          path, variable,
          explorer.evaluator.keep(
              Known{explorer.get(path, variable).number + getBounds(path)[2]}));
  }
}

/// Notes what is carried into a round, to compare with what comes out.
void Explorer::LoopRunner::remember(Paths &paths) {
  for (Path &path : paths)
    for (Value value : body.getArguments())
      path.values = path.values.with(explorer.getSlot(value, /*isSecond=*/true),
                                     path.values[explorer.getSlot(value)],
                                     explorer.graph.getArena());
}

/// What a value that one round took from `before` to `now` is `rounds` later,
/// or null if that is not known.
const Known *Explorer::LoopRunner::extrapolate(Type type, const Known *before,
                                               const Known *now,
                                               const Linear &rounds) {
  if (!before || !now || *before == *now)
    return before ? now : nullptr;
  if (isNumber(type)) {
    Linear change = now->number - before->number;
    if (type.isInteger(1) ||
        (!change.isConstant() && change.terms.back().first >= firstSymbol))
      return nullptr;
    return explorer.evaluator.keep(
        Known{now->number + symbols.multiply(change, rounds)});
  }
  // One thing that an iteration makes is as good as another.
  auto isNew = [&](const Known *known) {
    return known->view ? known->view->buffer->number >= firstBuffer
                       : known->handle >= firstHandle;
  };
  return isNew(before) && isNew(now) ? now : explorer.generalize(before, now);
}

void Explorer::LoopRunner::skipRounds(Paths &paths) {
  Linear rounds = symbols.create(Symbol::Counter, {.low = 0});
  for (Value value : body.getArguments()) {
    if (!isFollowed(value.getType()))
      continue;
    const Known *unknown = nullptr;
    for (Path &path : paths) {
      const Known *known =
          extrapolate(value.getType(),
                      path.values[explorer.getSlot(value, /*isSecond=*/true)],
                      path.values[explorer.getSlot(value)], rounds);
      if (!known)
        known = unknown = unknown ? unknown : explorer.createUnknown(value);
      explorer.bind(path, value, known);
    }
  }
}

Paths Explorer::LoopRunner::run(Paths paths) {
  start(paths);
  std::optional<int64_t> trips = getTripCount(paths);
  if (trips && trips <= kMaxTrips &&
      *trips * explorer.unrolling <= kMaxNestedTrips) {
    llvm::SaveAndRestore nest(explorer.unrolling, explorer.unrolling * *trips);
    steps(paths, *trips + 1, /*mayExit=*/true);
    return std::move(exits);
  }

  // With one stream, what rotates matters only if the host looks without
  // waiting, and that is then in doubt.
  if (explorer.allStreams.size() > 1 || explorer.unrolling == 1)
    findPeriod();
  llvm::SaveAndRestore nest(
      explorer.unrolling,
      std::min(kMaxNestedTrips, explorer.unrolling * (warmUp + 6 * period)));
  DistantRecords records{explorer.history.size(), 0, {}};
  for (const Path &path : paths)
    records.before =
        explorer.graph.join(records.before, path.timeline.getEnqueued());
  steps(paths, warmUp, /*mayExit=*/true);
  remember(paths);
  steps(paths, period, /*mayExit=*/true);
  Paths shortTrips = paths;
  steps(shortTrips, 2 * period, /*mayExit=*/true);
  step(shortTrips, /*mayExit=*/true, /*isLast=*/true);

  // What lies before a skip seems nearer than it is, until round C.
  for ([[maybe_unused]] char round : {'A', 'B'}) {
    skipRounds(paths);
    remember(paths);
    records.end = explorer.history.size();
    explorer.hidden.push_back(records);
    steps(paths, period, /*mayExit=*/false);
    explorer.hidden.pop_back();
  }
  if (!paths.empty())
    explorer.distant.push_back(records);
  step(paths, /*mayExit=*/false);
  steps(paths, period - 1, /*mayExit=*/true);
  step(paths, /*mayExit=*/true, /*isLast=*/true);
  return std::move(exits);
}

void Explorer::visitLoop(Operation *op, Paths &paths) {
  llvm::SaveAndRestore suspend(numSuspended, numSuspended + 1);
  bindUnknown(paths, op->getResults());
  paths = LoopRunner(*this, op).run(std::move(paths));
}
