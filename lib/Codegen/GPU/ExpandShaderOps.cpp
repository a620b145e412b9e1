//===- ExpandShaderOps.cpp - Ops that SPIR-V lacks ------------------------===//

#include "Math/MathExpansion.h"
#include "sluice/Codegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace sluice {
#define GEN_PASS_DEF_EXPANDSHADEROPSPASS
#include "sluice/Codegen/Passes.h.inc"
} // namespace sluice

using namespace mlir;
using namespace sluice;

/// A storage buffer has one element type, so vectors move by the element.
/// Drivers join such neighbours again.
template <typename Op>
static Value getLaneIndex(Op op, int64_t lane, PatternRewriter &rewriter) {
  return rewriter.createOrFold<arith::AddIOp>(
      op.getLoc(), op.getIndices().front(),
      arith::ConstantIndexOp::create(rewriter, op.getLoc(), lane));
}

static LogicalResult unrollLoad(vector::LoadOp op, PatternRewriter &rewriter) {
  SmallVector<Value> elements;
  for (int64_t lane : llvm::seq(op.getVectorType().getNumElements()))
    elements.push_back(memref::LoadOp::create(
        rewriter, op.getLoc(), op.getBase(), getLaneIndex(op, lane, rewriter)));
  rewriter.replaceOpWithNewOp<vector::FromElementsOp>(op, op.getVectorType(),
                                                      elements);
  return success();
}

static LogicalResult unrollStore(vector::StoreOp op,
                                 PatternRewriter &rewriter) {
  for (int64_t lane : llvm::seq(op.getVectorType().getNumElements())) {
    Value element = rewriter.createOrFold<vector::ExtractOp>(
        op.getLoc(), op.getValueToStore(), lane);
    memref::StoreOp::create(rewriter, op.getLoc(), element, op.getBase(),
                            getLaneIndex(op, lane, rewriter));
  }
  rewriter.eraseOp(op);
  return success();
}

namespace {
/// SPIR-V's booleans are not integers: they have logic, but no arithmetic.
struct ComputeBooleansInI32 : RewritePattern {
  explicit ComputeBooleansInI32(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto isBoolean = [](Type type) { return type.isInteger(1); };
    if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
        isa<arith::ConstantOp, arith::AndIOp, arith::OrIOp, arith::XOrIOp,
            arith::SelectOp, arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
            arith::CmpFOp>(op))
      return failure();
    bool takes = llvm::any_of(op->getOperandTypes(), isBoolean);
    bool gives = llvm::any_of(op->getResultTypes(), isBoolean) &&
                 !isa<arith::CmpIOp, math::IsNaNOp, math::IsInfOp,
                      math::IsFiniteOp, math::IsNormalOp>(op);
    if (!takes && !gives)
      return failure();

    // Extending the sign keeps both the signed and the unsigned order.
    ImplicitLocOpBuilder builder(op->getLoc(), rewriter);
    Type i32 = builder.getI32Type();
    bool isUnsigned = isa<arith::UIToFPOp, arith::IndexCastUIOp, arith::DivUIOp,
                          arith::RemUIOp>(op);
    SmallVector<Value> operands = op->getOperands();
    for (Value &operand : operands) {
      if (!isBoolean(operand.getType()))
        continue;
      Value set =
          arith::ConstantIntOp::create(builder, isUnsigned ? 1 : -1, 32);
      Value clear = arith::ConstantIntOp::create(builder, 0, 32);
      operand = arith::SelectOp::create(builder, operand, set, clear);
    }
    Operation *wide = builder.clone(*op);
    wide->setOperands(operands);
    SmallVector<Value> results = wide->getResults();
    for (Value &result : results) {
      if (!gives || !isBoolean(result.getType()))
        continue;
      result.setType(i32);
      result = arith::TruncIOp::create(builder, builder.getI1Type(), result);
    }
    rewriter.replaceOp(op, results);
    return success();
  }
};

struct ExpandShaderOpsPass
    : sluice::impl::ExpandShaderOpsPassBase<ExpandShaderOpsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateNarrowFloatPatterns(patterns);
    populateCompoundMathPatterns(patterns);
    populatePortableMathPatterns(patterns);
    patterns.add(unrollLoad).add(unrollStore);
    patterns.add<ComputeBooleansInI32>(&getContext());
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns)))) {
      emitError(getOperation()->getLoc(), "op expansion did not converge");
      signalPassFailure();
    }
  }
};
} // namespace
