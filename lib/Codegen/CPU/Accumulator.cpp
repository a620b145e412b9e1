//===- Accumulator.cpp - Arithmetic on a reduction's running value --------===//

#include "CPU/Accumulator.h"
#include "Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace sluice;

Value cpu::combine(ImplicitLocOpBuilder &builder, const Combiner &combiner,
                   Value lhs, Value rhs) {
  // The original op's flags are dropped: what it promised about overflow and
  // infinities does not hold for another order, nor for the identity.
  OperationState state(builder.getLoc(), combiner.op, {lhs, rhs},
                       lhs.getType());
  return static_cast<OpBuilder &>(builder).create(state)->getResult(0);
}

Value cpu::accumulate(ImplicitLocOpBuilder &builder, const Combiner &combiner,
                      Value accumulator, const VectorBody &body) {
  auto widen = [&](Value original) {
    // Widening first leaves a scalar to be converted once, not once a lane.
    return body.getLanes().broadcast(
        builder, convertFloat(builder, body.lookup(original),
                              combiner.identity.getType()));
  };
  Value term = widen(combiner.term);
  if (!combiner.factor)
    return combine(builder, combiner, accumulator, term);
  return LLVM::FMulAddOp::create(builder, term, widen(combiner.factor),
                                 accumulator);
}

Value cpu::combineLanes(ImplicitLocOpBuilder &builder, const Combiner &combiner,
                        Value vector) {
  auto take = [&](int64_t begin, int64_t end) -> Value {
    return vector::ShuffleOp::create(builder, vector, vector,
                                     llvm::to_vector(llvm::seq(begin, end)));
  };
  int64_t lanes = cast<VectorType>(vector.getType()).getNumElements();
  for (; lanes > 2; lanes /= 2) {
    Value low = take(0, lanes / 2);
    vector = combine(builder, combiner, low, take(lanes / 2, lanes));
  }
  Value first = vector::ExtractOp::create(builder, vector, 0);
  return combine(builder, combiner, first,
                 vector::ExtractOp::create(builder, vector, 1));
}
