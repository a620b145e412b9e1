//===- ExpandCompoundMath.cpp - Math that a C library lacks ---------------===//

#include "Math/MathExpansion.h"
#include "sluice/Codegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace sluice {
#define GEN_PASS_DEF_EXPANDCOMPOUNDMATHPASS
#include "sluice/Codegen/Passes.h.inc"
} // namespace sluice

using namespace mlir;
using namespace sluice;

namespace {
struct ExpandCompoundMathPass
    : sluice::impl::ExpandCompoundMathPassBase<ExpandCompoundMathPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateNarrowFloatPatterns(patterns);
    populateCompoundMathPatterns(patterns);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns)))) {
      emitError(getOperation()->getLoc(), "math expansion did not converge");
      signalPassFailure();
    }
  }
};
} // namespace
