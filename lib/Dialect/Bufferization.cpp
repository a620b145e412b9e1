//===- Bufferization.cpp - Tensors yielded from scopes --------------------===//
//
// A scope's result is the very buffer that its region yields.
//
//===----------------------------------------------------------------------===//

#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace sluice;

namespace {
template <typename ScopeOp>
struct ScopeModel
    : BufferizableOpInterface::ExternalModel<ScopeModel<ScopeOp>, ScopeOp> {
  static Operation *getYield(Operation *op) {
    return cast<ScopeOp>(op).getBody()->getTerminator();
  }

  AliasingOpOperandList getAliasingOpOperands(Operation *op, Value result,
                                              const AnalysisState &) const {
    unsigned index = cast<OpResult>(result).getResultNumber();
    return {{&getYield(op)->getOpOperand(index), BufferRelation::Equivalent}};
  }

  /// The region is bufferized first, so its yield has the new types.
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &,
                          BufferizationState &) const {
    auto scope =
        ScopeOp::create(rewriter, op->getLoc(), getYield(op)->getOperandTypes(),
                        op->getOperands(), op->getAttrs());
    rewriter.inlineRegionBefore(op->getRegion(0), scope.getRegion(),
                                scope.getRegion().end());
    replaceOpWithBufferizedValues(rewriter, op, scope.getResults());
    return success();
  }
};

struct YieldModel
    : BufferizableOpInterface::ExternalModel<YieldModel, YieldOp> {
  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return true;
  }

  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return false;
  }

  bool mustBufferizeInPlace(Operation *, OpOperand &,
                            const AnalysisState &) const {
    return true;
  }

  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand,
                                      const AnalysisState &) const {
    return {{op->getParentOp()->getResult(operand.getOperandNumber()),
             BufferRelation::Equivalent}};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    SmallVector<Value> values(op->getOperands());
    for (Value &value : values) {
      if (!isa<TensorType>(value.getType()))
        continue;
      FailureOr<Value> buffer = getBuffer(rewriter, value, options, state);
      if (failed(buffer))
        return failure();
      value = *buffer;
    }
    rewriter.replaceOpWithNewOp<YieldOp>(op, values);
    return success();
  }
};
} // namespace

void SluiceDialect::registerBufferizationModels() {
  WithDeviceOp::attachInterface<ScopeModel<WithDeviceOp>>(*getContext());
  WithStreamOp::attachInterface<ScopeModel<WithStreamOp>>(*getContext());
  YieldOp::attachInterface<YieldModel>(*getContext());
}
