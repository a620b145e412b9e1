//===- Structure.cpp - Changes to ops and their order ---------------------===//

#include "Mutator.h"

#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::mutation;

static bool isAny(Operation *) { return true; }

bool Mutator::mutate() {
  // Repeated by how much each is worth.
  auto change =
      random.pick({&Mutator::replaceOperand,  &Mutator::replaceOperand,
                   &Mutator::eraseOp,         &Mutator::moveOp,
                   &Mutator::spliceOp,        &Mutator::spliceOp,
                   &Mutator::spliceOp,        &Mutator::renameOp,
                   &Mutator::wrapOps,         &Mutator::wrapOps,
                   &Mutator::unwrapOp,        &Mutator::outlineOp,
                   &Mutator::branchAround,    &Mutator::changeFunction,
                   &Mutator::changeType,      &Mutator::changeType,
                   &Mutator::changeType,      &Mutator::changeElementType,
                   &Mutator::changeSize,      &Mutator::changeSize,
                   &Mutator::changeAttribute, &Mutator::changeAttribute,
                   &Mutator::changeAttribute, &Mutator::addAttribute});
  return (this->*change)();
}

bool Mutator::replaceOperand() {
  Operation *op = pickOp([](Operation *op) { return op->getNumOperands(); });
  if (!op)
    return false;
  builder.setInsertionPoint(op);
  OpOperand &operand = op->getOpOperand(random.below(op->getNumOperands()));
  Value old = operand.get();
  operand.set(random.oneIn(4) ? makeValue(vary(old.getType()))
                              : getValue(old.getType()));
  return operand.get() != old;
}

bool Mutator::eraseOp() {
  Operation *op = pickStatement();
  if (!op)
    return false;
  builder.setInsertionPoint(op);
  for (Value result : op->getResults())
    result.replaceAllUsesWith(getValue(result.getType()));
  op->erase();
  return true;
}

/// Copies or moves an op. Operands that it can no longer see are replaced.
bool Mutator::moveOp() {
  Operation *op = pickStatement();
  if (!op)
    return false;
  builder.setInsertionPoint(
      pickOp([&](Operation *other) { return !op->isProperAncestor(other); }));
  SmallVector<Value> visible = getVisibleValues();
  SetVector<Value> needed(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), needed);
  IRMapping mapping;
  for (Value value : needed)
    if (!llvm::is_contained(visible, value))
      mapping.map(value, getValue(value.getType()));
  for (Value result : builder.clone(*op, mapping)->getResults())
    keepAlive(result);
  if (op->use_empty() && random.oneIn(2))
    op->erase();
  return true;
}

bool Mutator::spliceOp() {
  Operation *before = pickOp(isAny);
  if (!before)
    return false;
  builder.setInsertionPoint(before);
  const auto &named = corpus.ops.begin()[random.below(corpus.ops.size())];
  for (Value result : import(random.pick(named.second), 3)->getResults())
    keepAlive(result);
  return true;
}

/// Makes an op into another of its dialect, which no test need have used.
bool Mutator::renameOp() {
  Operation *op = pickStatement();
  if (!op)
    return false;
  auto isAlike = [&]<template <typename> class... Traits>(OperationName name) {
    return ((name.hasTrait<Traits>() == op->hasTrait<Traits>()) && ...);
  };
  SmallVector<OperationName> names;
  for (OperationName name :
       builder.getContext()->getRegisteredOperationsByDialect(
           op->getName().getDialectNamespace()))
    if (name != op->getName() &&
        isAlike.operator()<OpTrait::ZeroRegions, OpTrait::ZeroResults,
                           OpTrait::OneResult, OpTrait::ZeroOperands,
                           OpTrait::OneOperand, OpTrait::NOperands<2>::Impl,
                           OpTrait::AttrSizedOperandSegments,
                           OpTrait::IsTerminator>(name))
      names.push_back(name);
  if (names.empty())
    return false;

  OperationState state(loc, names[random.below(names.size())]);
  state.addOperands(op->getOperands());
  state.addTypes(op->getResultTypes());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  builder.setInsertionPoint(op);
  Operation *renamed = builder.create(state);
  for (NamedAttribute attribute : op->getAttrDictionary())
    if (renamed->getInherentAttr(attribute.getName()))
      renamed->setInherentAttr(attribute.getName(), attribute.getValue());
  op->replaceAllUsesWith(renamed);
  op->erase();
  return true;
}

/// Moves a run of ops into the region of a new op.
bool Mutator::wrapOps() {
  Operation *first = pickStatement();
  if (!first)
    return false;
  SmallVector<Operation *> ops = {first};
  for (Operation *next = first->getNextNode();
       next && next->getNextNode() && !random.oneIn(3);
       next = next->getNextNode())
    ops.push_back(next);
  auto isOutside = [&](Operation *user) {
    return llvm::none_of(ops,
                         [&](Operation *op) { return op->isAncestor(user); });
  };
  SmallVector<Value> escaping, others;
  builder.setInsertionPoint(first);
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), isOutside)) {
        escaping.push_back(result);
        others.push_back(getValue(result.getType()));
      }

  TypeRange types = ValueRange(escaping).getTypes();
  auto getIndex = [&](int64_t usual) -> Value {
    return random.oneIn(4)
               ? getValue(builder.getIndexType())
               : arith::ConstantIndexOp::create(builder, loc, usual);
  };
  auto getBounds = [&] {
    return SmallVector{getIndex(0), getIndex(3), getIndex(1)};
  };
  OperationState state(loc, scf::ExecuteRegionOp::getOperationName());
  StringRef terminator = scf::YieldOp::getOperationName();
  SmallVector<Type> arguments;
  auto choose = [&](StringRef name, ValueRange operands) {
    state.name = OperationName(name, builder.getContext());
    state.addOperands(operands);
  };
  switch (random.below(8)) {
  case 0:
  case 1:
    choose("scf.if", getValue(builder.getI1Type()));
    break;
  case 2:
  case 3:
    choose("scf.for", getBounds());
    state.addOperands(others);
    arguments.push_back(builder.getIndexType());
    llvm::append_range(arguments, types);
    break;
  case 4:
  case 5:
    choose(types.empty() && random.oneIn(2) ? "sluice.dispatch"
                                            : "sluice.with_stream",
           getValue(builder.getType<StreamType>()));
    terminator = YieldOp::getOperationName();
    break;
  case 6:
    choose("memref.alloca_scope", {});
    terminator = memref::AllocaScopeReturnOp::getOperationName();
    break;
  default:
    break;
  }
  state.addTypes(types);
  state.addRegion();
  if (state.name.getStringRef() == "scf.if")
    state.addRegion();
  Operation *wrapper = builder.create(state);

  for (auto [inner, outer] : llvm::zip(escaping, wrapper->getResults()))
    inner.replaceUsesWithIf(
        outer, [&](OpOperand &use) { return isOutside(use.getOwner()); });
  for (Region &region : wrapper->getRegions()) {
    Block *body = builder.createBlock(&region, {}, arguments,
                                      SmallVector(arguments.size(), loc));
    bool isFirst = region.getRegionNumber() == 0;
    if (isFirst)
      for (Operation *op : ops)
        op->moveBefore(body, body->end());
    builder.create(loc, builder.getStringAttr(terminator),
                   isFirst ? escaping : others);
    // What a loop carries takes the place of some operands.
    for (Value argument : body->getArguments())
      for (Operation *op : ops)
        for (OpOperand &operand : op->getOpOperands())
          if (operand.get().getType() == argument.getType() && random.oneIn(3))
            operand.set(argument);
  }
  return true;
}

/// Copies the ops of a region to before the op that has it.
bool Mutator::unwrapOp() {
  Operation *op = pickOp([](Operation *op) {
    return op->getNumRegions() && op->getRegion(0).hasOneBlock();
  });
  if (!op)
    return false;
  builder.setInsertionPoint(op);
  Block &body = op->getRegion(0).front();
  IRMapping mapping;
  for (Value argument : body.getArguments())
    mapping.map(argument, getValue(argument.getType()));
  for (Operation &inner : body.without_terminator())
    builder.clone(inner, mapping);
  for (Value result : op->getResults())
    result.replaceAllUsesWith(getValue(result.getType()));
  op->erase();
  return true;
}

/// Moves an op to a function of its own, which may call itself.
bool Mutator::outlineOp() {
  Operation *op = pickStatement();
  if (!op)
    return false;
  SetVector<Value> needed(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), needed);
  ValueRange operands = needed.getArrayRef();
  auto callee = func::FuncOp::create(
      loc, "outlined",
      builder.getFunctionType(operands.getTypes(), op->getResultTypes()));
  callee.setPrivate();
  SymbolTable(SymbolTable::getNearestSymbolTable(op)).insert(callee);

  builder.setInsertionPointToStart(callee.addEntryBlock());
  IRMapping mapping;
  mapping.map(operands, callee.getArguments());
  Operation *last = builder.clone(*op, mapping);
  if (random.oneIn(6))
    last = func::CallOp::create(builder, loc, callee, callee.getArguments());
  func::ReturnOp::create(builder, loc, last->getResults());
  builder.setInsertionPoint(op);
  op->replaceAllUsesWith(func::CallOp::create(builder, loc, callee, operands));
  op->erase();
  return true;
}

/// Puts an op in a block of its own, which a branch skips or repeats.
bool Mutator::branchAround() {
  Operation *op = pickOp([](Operation *op) {
    return op->getNextNode() &&
           isa<FunctionOpInterface, scf::ExecuteRegionOp>(op->getParentOp());
  });
  if (!op)
    return false;
  builder.setInsertionPoint(op);
  Value condition = getValue(builder.getI1Type());
  SmallVector<Value> others;
  for (Type type : op->getResultTypes())
    others.push_back(getValue(type));

  Block *before = op->getBlock();
  Block *own = before->splitBlock(op);
  Block *after = own->splitBlock(op->getNextNode());
  for (Value result : op->getResults())
    result.replaceAllUsesWith(after->addArgument(result.getType(), loc));
  builder.setInsertionPointToEnd(before);
  if (random.oneIn(8))
    cf::BranchOp::create(builder, loc, after, others);
  else
    cf::CondBranchOp::create(builder, loc, condition, own, ValueRange(), after,
                             others);
  builder.setInsertionPointToEnd(own);
  if (random.oneIn(2))
    cf::BranchOp::create(builder, loc, after, op->getResults());
  else
    cf::CondBranchOp::create(builder, loc, condition, after, op->getResults(),
                             own, ValueRange());
  return true;
}

bool Mutator::changeFunction() {
  SmallVector<FunctionOpInterface> functions;
  module.walk([&](FunctionOpInterface op) { functions.push_back(op); });
  FunctionOpInterface function = random.pick(functions);
  if (!function || function.isExternal())
    return false;
  switch (random.below(6)) {
  case 0:
    function.eraseBody();
    function.setPrivate();
    return function->getParentOp() != module || getEntry();
  case 1: {
    // Names that the lowering, the runtime or the C library also has.
    auto name = builder.getStringAttr(random.pick(
        {"", "main", "malloc", "memcpy", "expf", "printf", "printMemrefF32",
         "llvm.trap", "sluice_cpu_launch", "sluice.copy", "a b\n", "0"}));
    if (failed(SymbolTable::replaceAllSymbolUses(function, name, module)))
      return false;
    function.setName(name);
    return true;
  }
  default:
    // An argument becomes something that the compiler can see through.
    Value argument = random.pick(function.getArguments());
    if (!argument)
      return false;
    builder.setInsertionPointToStart(&function.front());
    argument.replaceAllUsesWith(makeValue(argument.getType()));
    return true;
  }
}
