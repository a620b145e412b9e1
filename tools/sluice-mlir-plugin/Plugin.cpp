//===- Plugin.cpp - Sluice as a plugin of mlir-opt ------------------------===//
//
// Loaded as a dialect plugin, as a pass plugin or as both, it adds the passes.
// They load the dialect themselves, but only a dialect plugin can parse it.
//
//===----------------------------------------------------------------------===//

#include "sluice/Dialect/SluiceDialect.h"
#include "sluice/InitAll.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

#include <mutex>

static void addPasses() {
  static std::once_flag once;
  std::call_once(once, sluice::registerAllPasses);
}

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Sluice", SLUICE_VERSION,
          [](mlir::DialectRegistry *registry) {
            registry->insert<sluice::SluiceDialect>();
            addPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Sluice", SLUICE_VERSION, addPasses};
}
