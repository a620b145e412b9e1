//===- InitAll.cpp - Registration for tools -------------------------------===//

#include "sluice/InitAll.h"
#include "sluice/Codegen/Cooperative/Passes.h"
#include "sluice/Codegen/Passes.h"
#include "sluice/Conversion/Import/Passes.h"
#include "sluice/Conversion/Passes.h"
#include "sluice/Conversion/Replay/Passes.h"
#include "sluice/Dialect/Passes.h"
#include "sluice/Dialect/SluiceDialect.h"
#include "sluice/Scheduling/Passes.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"

void sluice::registerAllDialects(mlir::DialectRegistry &registry) {
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  registry.insert<SluiceDialect>();
}

void sluice::registerAllPasses() {
  registerCodegenPasses();
  registerConversionPasses();
  registerCooperativePasses();
  registerDialectPasses();
  registerReplayPasses();
  registerSchedulingPasses();
  registerImportPasses();
  registerSluicePipeline();
}
