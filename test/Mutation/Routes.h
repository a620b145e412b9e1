//===- Routes.h - The ways that a program is compiled ---------------------===//

#ifndef SLUICE_TEST_MUTATION_ROUTES_H
#define SLUICE_TEST_MUTATION_ROUTES_H

#include "Sandbox.h"

#include "sluice/Support/PipelineOptions.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace sluice::mutation {

struct Route {
  llvm::StringLiteral name;
  /// A target for the compiler that embedders use, or else empty.
  llvm::StringLiteral target;
  /// Otherwise pipelines, separated by `;`, which each get the program afresh
  /// as sluice-opt would give it to them.
  llvm::StringLiteral passes;
  /// How many turns it gets.
  unsigned weight;
  RacePolicy races = RacePolicy::Error;
  bool fuses = true;
};

llvm::ArrayRef<Route> getRoutes();

/// Compiles `source`, and runs it if the target is `cpu` and Sluice promises to
/// catch all its faults. `context` has every dialect.
void follow(const Route &route, llvm::StringRef source,
            mlir::MLIRContext &context, Report &report);

/// Does once what the first compile of a process does, and starts no thread
/// that outlives it.
void warmUp();

/// Reads `source` as the compiler does. Returns null after a diagnostic.
mlir::OwningOpRef<mlir::ModuleOp> parse(llvm::StringRef source,
                                        mlir::MLIRContext &context);

} // namespace sluice::mutation

#endif // SLUICE_TEST_MUTATION_ROUTES_H
