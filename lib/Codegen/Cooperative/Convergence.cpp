//===- Convergence.cpp - All threads reach every barrier ------------------===//
//
// A shuffle may stand in a branch that only one subgroup takes, but the barrier
// that emulates it may not. So wherever threads could part ways around a
// collective op, all of them go every way, and a mask says which ones act.
//
//===----------------------------------------------------------------------===//

#include "Cooperative/Cooperation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::cooperation;

/// Whether a thread that is not active may run `op` all the same.
static bool needsNoMask(Operation *op) {
  return op->getNumRegions() == 0 && isPure(op);
}

//===----------------------------------------------------------------------===//
// Where threads part ways
//===----------------------------------------------------------------------===//

namespace {
class Divergence {
public:
  explicit Divergence(gpu::GPUFuncOp kernel);

  /// The ops around collective ops, and those whose control may differ between
  /// the threads of a block.
  DenseSet<Operation *> holders, divergent;

private:
  void visit(Block &block, bool isMasked);
  void visitControlFlow(Operation *op, bool isMasked);

  DenseSet<Value> varying;
};
} // namespace

Divergence::Divergence(gpu::GPUFuncOp kernel) : holders(findHolders(kernel)) {
  varying.insert_range(kernel.getPrivateAttributions());
  size_t known;
  do {
    known = varying.size();
    visit(kernel.front(), /*isMasked=*/false);
  } while (varying.size() != known);
}

void Divergence::visitControlFlow(Operation *op, bool isMasked) {
  bool parts = llvm::any_of(getControlOperands(op), [&](OpOperand *operand) {
    return varying.contains(operand->get());
  });
  bool allVary = parts || (isMasked && !holders.contains(op));
  if (parts)
    divergent.insert(op);
  if (allVary)
    varying.insert_range(op->getResults());
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      if (allVary)
        varying.insert_range(block.getArguments());
      visit(block, isMasked || parts);
    }

  RegionBranchSuccessorMapping flow;
  cast<RegionBranchOpInterface>(op).getSuccessorOperandInputMapping(flow);
  for (auto &[operand, inputs] : flow)
    if (varying.contains(operand->get()))
      varying.insert_range(inputs);
}

void Divergence::visit(Block &block, bool isMasked) {
  for (Operation &op : block) {
    if (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op)) {
      visitControlFlow(&op, isMasked);
      continue;
    }
    // Loads of one address differ only if the kernel has a data race.
    bool followsOperands =
        needsNoMask(&op) ||
        (!isMasked && op.getNumRegions() == 0 &&
         (isMemoryEffectFree(&op) || isa<memref::LoadOp>(op)));
    if (!followsOperands || isCollective(&op) || isa<gpu::ThreadIdOp>(op) ||
        llvm::any_of(op.getOperands(),
                     [&](Value operand) { return varying.contains(operand); }))
      varying.insert_range(op.getResults());
  }
}

//===----------------------------------------------------------------------===//
// Masking
//===----------------------------------------------------------------------===//

/// A select, since the condition of a thread that is not active may be poison.
static Value narrow(ImplicitLocOpBuilder &builder, Value active,
                    Value condition) {
  if (!active)
    return condition;
  return arith::SelectOp::create(builder, active, condition,
                                 getPlaceholder(builder, builder.getI1Type()));
}

static void guard(Operation *op, Value active) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  bool hasResults = op->getNumResults() != 0;
  auto branch = scf::IfOp::create(builder, op->getResultTypes(), active,
                                  /*addThenBlock=*/true, hasResults);
  op->replaceAllUsesWith(branch);
  op->moveBefore(branch.thenBlock(), branch.thenBlock()->end());
  builder.setInsertionPointAfter(op);
  scf::YieldOp::create(builder, op->getResults());
  if (!hasResults)
    return;
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(
      builder, llvm::map_to_vector(op->getResultTypes(), [&](Type type) {
        return getPlaceholder(builder, type);
      }));
}

static scf::WhileOp convertToWhile(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  SmallVector<Value> inits = {loop.getLowerBound()};
  llvm::append_range(inits, loop.getInitArgs());
  auto general = scf::WhileOp::create(
      builder, TypeRange(ValueRange(inits)), inits,
      [&](OpBuilder &, Location, ValueRange values) {
        Value more = arith::CmpIOp::create(
            builder,
            loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                  : arith::CmpIPredicate::slt,
            values.front(), loop.getUpperBound());
        scf::ConditionOp::create(builder, more, values);
      },
      nullptr);
  general.getAfter().takeBody(loop.getRegion());
  scf::YieldOp yield = general.getYieldOp();
  builder.setInsertionPoint(yield);
  yield->insertOperands(
      0, arith::AddIOp::create(builder, general.getAfterArguments().front(),
                               loop.getStep())
             .getResult());
  IRRewriter(loop).replaceOp(loop, general.getResults().drop_front());
  return general;
}

namespace {
struct Converger {
  /// All threads run `block`, and those for which `active` holds act in it.
  void converge(Block &block, Value active);
  void converge(scf::IfOp branch, Value active);
  void converge(scf::WhileOp loop, Value active);

  Divergence divergence;
  Collectives &collectives;
};
} // namespace

void Converger::converge(scf::IfOp branch, Value active) {
  ImplicitLocOpBuilder builder(branch.getLoc(), branch);
  IRRewriter rewriter(branch);
  auto runInPlace = [&](Block *block, Value condition) {
    converge(*block, narrow(builder, active, condition));
    SmallVector<Value> results = block->getTerminator()->getOperands();
    block->getTerminator()->erase();
    rewriter.inlineBlockBefore(block, branch);
    return results;
  };
  Value condition = branch.getCondition();
  SmallVector<Value> results = runInPlace(branch.thenBlock(), condition);
  if (Block *otherwise = branch.elseBlock()) {
    Value opposite = arith::XOrIOp::create(
        builder, condition, arith::ConstantIntOp::create(builder, 1, 1));
    SmallVector<Value> others = runInPlace(otherwise, opposite);
    for (auto [result, other] : llvm::zip_equal(results, others))
      result = arith::SelectOp::create(builder, condition, result, other);
  }
  rewriter.replaceOp(branch, results);
}

/// The loop goes on while any thread is in it. It also carries whether this one
/// is, and the results with which it left.
void Converger::converge(scf::WhileOp loop, Value active) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Location loc = loop.getLoc();
  SmallVector<Type> types(loop.getResultTypes());
  SmallVector<Value> inits = loop.getInits();
  for (Type type : types)
    inits.push_back(getPlaceholder(builder, type));
  inits.push_back(active ? active
                         : arith::ConstantIntOp::create(builder, 1, 1));
  types.push_back(builder.getI1Type());
  auto joint = scf::WhileOp::create(builder, types, inits, nullptr, nullptr);
  joint.getBefore().takeBody(loop.getBefore());
  joint.getAfter().takeBody(loop.getAfter());

  Block &before = *joint.getBeforeBody();
  before.addArguments(types, SmallVector<Location>(types.size(), loc));
  ValueRange earlier = before.getArguments().take_back(types.size());
  converge(before, earlier.back());
  scf::ConditionOp exit = joint.getConditionOp();
  builder.setInsertionPoint(exit);
  SmallVector<Value> passed;
  for (auto [now, then] : llvm::zip_first(exit.getArgs(), earlier))
    passed.push_back(
        arith::SelectOp::create(builder, earlier.back(), now, then));
  passed.push_back(narrow(builder, earlier.back(), exit.getCondition()));
  auto any = gpu::AllReduceOp::create(
      builder, passed.back(),
      builder.getAttr<gpu::AllReduceOperationAttr>(gpu::AllReduceOperation::OR),
      /*uniform=*/true);
  exit.getConditionMutable().assign(any);
  exit.getArgsMutable().assign(passed);
  collectives.expand(any, /*active=*/nullptr);

  Block &after = *joint.getAfterBody();
  converge(after, after.addArgument(builder.getI1Type(), loc));
  joint.getYieldOp().getResultsMutable().append(after.getArguments());
  IRRewriter(loop).replaceOp(loop, joint.getResults().drop_back());
}

void Converger::converge(Block &block, Value active) {
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(block.without_terminator()))) {
    // Erasing it keeps a new op at the same address from being taken for it.
    bool isHolder = divergence.holders.erase(op);
    if (isCollective(op)) {
      collectives.expand(op, active);
    } else if (!isHolder) {
      if (active && !needsNoMask(op))
        guard(op, active);
    } else if (!divergence.divergent.contains(op)) {
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          converge(inner, active);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      converge(branch, active);
    } else {
      auto counted = dyn_cast<scf::ForOp>(op);
      converge(counted ? convertToWhile(counted) : cast<scf::WhileOp>(op),
               active);
    }
  }
}

void cooperation::converge(gpu::GPUFuncOp kernel, Collectives &collectives) {
  Converger{Divergence(kernel), collectives}.converge(kernel.front(),
                                                      /*active=*/nullptr);
}
