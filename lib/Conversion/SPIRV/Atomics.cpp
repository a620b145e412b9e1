//===- Atomics.cpp - Atomic updates in a shader ---------------------------===//

#include "SPIRV/Shader.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace sluice;

bool lowering::isShaderAtomic(Operation *op) {
  if (!isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op))
    return false;
  Type type = op->getResult(0).getType();
  return type.isInteger(32) || type.isF32();
}

/// The value that `op` makes of the element `present`.
static Value emitUpdate(ImplicitLocOpBuilder &builder, Operation *op,
                        Value present) {
  if (auto simple = dyn_cast<memref::AtomicRMWOp>(op))
    return simple.getKind() == arith::AtomicRMWKind::assign
               ? simple.getValue()
               : arith::getReductionOp(simple.getKind(), builder, op->getLoc(),
                                       present, simple.getValue());
  Block &body = op->getRegion(0).front();
  IRMapping values;
  values.map(body.getArgument(0), present);
  for (Operation &inner : body.without_terminator())
    builder.clone(inner, values);
  return values.lookupOrDefault(body.getTerminator()->getOperand(0));
}

void lowering::lowerShaderAtomic(Operation *op, Value pointer) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Type i32 = builder.getI32Type();
  Type type = op->getResult(0).getType();
  spirv::Scope scope =
      cast<spirv::PointerType>(pointer.getType()).getStorageClass() ==
              spirv::StorageClass::Workgroup
          ? spirv::Scope::Workgroup
          : spirv::Scope::Device;
  auto relaxed = spirv::MemorySemantics::None;

  Value before;
  auto simple = dyn_cast<memref::AtomicRMWOp>(op);
  if (simple && simple.getKind() == arith::AtomicRMWKind::addi) {
    before = spirv::AtomicIAddOp::create(builder, i32, pointer, scope, relaxed,
                                         simple.getValue());
  } else {
    // Guess the element, and try again with what the exchange saw instead.
    auto exchange = [&](OpBuilder &, Location, ValueRange guess) {
      Value next = emitUpdate(
          builder, op, builder.createOrFold<arith::BitcastOp>(type, guess[0]));
      Value seen = spirv::AtomicCompareExchangeOp::create(
          builder, i32, pointer, scope, relaxed, relaxed,
          builder.createOrFold<arith::BitcastOp>(i32, next), guess[0]);
      Value missed = arith::CmpIOp::create(builder, arith::CmpIPredicate::ne,
                                           seen, guess[0]);
      scf::ConditionOp::create(builder, missed, seen);
    };
    Value zero = arith::ConstantIntOp::create(builder, 0, 32);
    before = scf::WhileOp::create(builder, i32, zero, exchange,
                                  [&](OpBuilder &, Location, ValueRange seen) {
                                    scf::YieldOp::create(builder, seen);
                                  })
                 .getResult(0);
  }
  op->getResult(0).replaceAllUsesWith(
      builder.createOrFold<arith::BitcastOp>(type, before));
  op->erase();
}
