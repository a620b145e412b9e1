//===- Values.cpp - Finding and making operands ---------------------------===//

#include "Mutator.h"

#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::mutation;

func::FuncOp Mutator::getEntry() {
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic() && !function.isExternal())
      return function;
  return nullptr;
}

Operation *Mutator::pickOp(function_ref<bool(Operation *)> accepts) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (op->getParentOfType<FunctionOpInterface>() && accepts(op))
      ops.push_back(op);
  });
  return random.pick(ops);
}

Operation *Mutator::pickStatement() {
  return pickOp(
      [](Operation *op) { return !op->hasTrait<OpTrait::IsTerminator>(); });
}

SmallVector<Value> Mutator::getVisibleValues() {
  SmallVector<Value> values;
  Block *block = builder.getInsertionBlock();
  Block::iterator end = builder.getInsertionPoint();
  while (true) {
    llvm::append_range(values, block->getArguments());
    for (Operation &op : llvm::make_range(block->begin(), end))
      llvm::append_range(values, op.getResults());
    Operation *parent = block->getParentOp();
    if (!block->isEntryBlock()) {
      block = &block->getParent()->front();
      end = block->end();
    } else if (parent->hasTrait<OpTrait::IsIsolatedFromAbove>()) {
      return values;
    } else {
      block = parent->getBlock();
      end = parent->getIterator();
    }
  }
}

Value Mutator::findValue(Type type) {
  return random.pick(
      llvm::filter_to_vector(getVisibleValues(), [&](Value value) {
        return value.getType() == type;
      }));
}

Value Mutator::addArgument(Type type) {
  func::FuncOp entry = getEntry();
  if (!entry || !entry->isAncestor(builder.getBlock()->getParentOp()) ||
      failed(entry.insertArgument(entry.getNumArguments(), type, {}, loc)))
    return nullptr;
  return entry.getArguments().back();
}

Value Mutator::makeValue(Type type) {
  if (isa<DeviceType>(type))
    return DeviceCurrentOp::create(builder, loc);
  if (isa<StreamType>(type))
    return StreamDefaultOp::create(builder, loc,
                                   getValue(builder.getType<DeviceType>()));
  if (isa<EventType>(type))
    return EventCreateOp::create(builder, loc, TypeRange(type), ValueRange());

  bool isArray = isa<RankedTensorType, MemRefType>(type);
  if (isArray ? !random.oneIn(4)
              : type.isIntOrIndexOrFloat() && random.oneIn(2))
    if (Value argument = addArgument(type))
      return argument;
  if (auto memref = dyn_cast<MemRefType>(type);
      memref && memref.hasStaticShape())
    return random.oneIn(2)
               ? Value(memref::AllocOp::create(builder, loc, memref))
               : memref::AllocaOp::create(builder, loc, memref);
  if (TypedAttr constant = makeConstant(type); constant && !random.oneIn(16))
    return arith::ConstantOp::create(builder, loc, constant);
  return ub::PoisonOp::create(builder, loc, type);
}

Value Mutator::getValue(Type type) {
  Value found = random.oneIn(5) ? Value() : findValue(type);
  return found ? found : makeValue(type);
}

void Mutator::keepAlive(Value value) {
  Operation *definition = value.getDefiningOp();
  Block *block = value.getParentBlock();
  SmallVector<OpOperand *> uses;
  for (Operation &later :
       llvm::make_range(std::next(definition->getIterator()), block->end()))
    later.walk([&](Operation *op) {
      for (OpOperand &operand : op->getOpOperands())
        if (operand.get().getType() == value.getType())
          uses.push_back(&operand);
    });

  func::FuncOp entry = getEntry();
  bool canReturn = entry && block->getParentOp() == entry &&
                   entry.getBody().hasOneBlock() &&
                   (isa<TensorType, MemRefType>(value.getType()) ||
                    value.getType().isIntOrIndexOrFloat());
  if (!uses.empty() && (!canReturn || !random.oneIn(3)))
    return random.pick(uses)->set(value);
  if (canReturn &&
      succeeded(entry.insertResult(entry.getNumResults(), value.getType(), {})))
    block->back().insertOperands(block->back().getNumOperands(), value);
}

Operation *Mutator::import(Operation *op, unsigned depth) {
  SetVector<Value> needed(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), needed);
  IRMapping mapping;
  for (Value value : needed) {
    Value local = random.oneIn(4) ? Value() : findValue(value.getType());
    auto result = dyn_cast<OpResult>(value);
    if (!local && result && depth > 0)
      local = import(result.getOwner(), depth - 1)
                  ->getResult(result.getResultNumber());
    mapping.map(value, local ? local : makeValue(value.getType()));
  }

  Operation *clone = builder.clone(*op, mapping);
  auto donor = op->getParentOfType<ModuleOp>();
  op->walk([&](Operation *user) {
    user->getAttrDictionary().walk([&](SymbolRefAttr reference) {
      StringAttr name = reference.getRootReference();
      if (Operation *symbol = donor.lookupSymbol(name);
          symbol && !module.lookupSymbol(name))
        module.push_back(symbol->clone());
    });
  });
  return clone;
}

void Mutator::bindHandles() {
  func::FuncOp entry = getEntry();
  if (!entry)
    return;
  builder.setInsertionPointToStart(&entry.front());
  llvm::BitVector bound(entry.getNumArguments());
  for (BlockArgument argument : entry.getArguments()) {
    Type type = argument.getType();
    if (!isHandleType(type))
      continue;
    bound.set(argument.getArgNumber());
    if (!isa<StreamType>(type)) {
      argument.replaceAllUsesWith(makeValue(type));
      continue;
    }
    Value device = DeviceCurrentOp::create(builder, loc);
    argument.replaceAllUsesWith(StreamCreateOp::create(
        builder, loc, TypeRange(type), ValueRange(device)));
  }
  (void)entry.eraseArguments(bound);
}
