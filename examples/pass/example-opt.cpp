//===- example-opt.cpp - sluice-opt with one more pass --------------------===//

#include <sluice/Dialect/SluiceOps.h>
#include <sluice/InitAll.h>

#include <mlir/Pass/Pass.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/WalkPatternRewriteDriver.h>

namespace {
#include "Patterns.inc"

struct WidenWaits : mlir::PassWrapper<WidenWaits, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(WidenWaits)

  llvm::StringRef getArgument() const override { return "widen-waits"; }

  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    populateWithGenerated(patterns);
    mlir::walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace

int main(int argc, char **argv) {
  mlir::PassRegistration<WidenWaits>();
  sluice::registerAllPasses();
  mlir::DialectRegistry registry;
  sluice::registerAllDialects(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "An example driver\n", registry));
}
