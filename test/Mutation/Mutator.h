//===- Mutator.h - Small changes to a program -----------------------------===//

#ifndef SLUICE_TEST_MUTATION_MUTATOR_H
#define SLUICE_TEST_MUTATION_MUTATOR_H

#include "Corpus.h"
#include "Random.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

namespace sluice::mutation {

/// Changes one module in place. A change aims at a module that verifies, but
/// need not reach one.
class Mutator {
public:
  Mutator(mlir::ModuleOp module, const Corpus &corpus, Random &random)
      : module(module), corpus(corpus), random(random),
        builder(module.getContext()), loc(builder.getUnknownLoc()) {}

  /// Makes one change. Returns false if the one it chose does not apply.
  bool mutate();

  /// Has the entry create the devices, streams and events that it takes, since
  /// no caller can pass them.
  void bindHandles();

private:
  // Values.cpp
  mlir::func::FuncOp getEntry();
  /// An op in a function that satisfies `accepts`, or null.
  mlir::Operation *pickOp(llvm::function_ref<bool(mlir::Operation *)> accepts);
  mlir::Operation *pickStatement();
  /// The values that dominate the builder's position.
  llvm::SmallVector<mlir::Value> getVisibleValues();
  mlir::Value findValue(mlir::Type type);
  mlir::Value makeValue(mlir::Type type);
  mlir::Value getValue(mlir::Type type);
  /// A new argument of the entry, or null if the builder is not in it.
  mlir::Value addArgument(mlir::Type type);
  /// Gives `value` a use if it can, so that it is not simply removed.
  void keepAlive(mlir::Value value);
  /// Clones `op` of another module, and some of what it depends on.
  mlir::Operation *import(mlir::Operation *op, unsigned depth);

  // Structure.cpp
  bool replaceOperand();
  bool eraseOp();
  bool moveOp();
  bool spliceOp();
  bool renameOp();
  bool wrapOps();
  bool unwrapOp();
  bool outlineOp();
  bool branchAround();
  bool changeFunction();

  // Types.cpp
  int64_t pickNumber(int64_t old);
  mlir::TypedAttr makeConstant(mlir::Type type);
  mlir::Type vary(mlir::Type type);
  mlir::AffineMap vary(mlir::AffineMap map);
  mlir::Attribute vary(mlir::Attribute attribute);
  void replaceTypes(llvm::function_ref<mlir::Type(mlir::Type)> replace);
  bool changeType();
  bool changeElementType();
  bool changeSize();
  bool changeAttribute();
  bool addAttribute();

  mlir::ModuleOp module;
  const Corpus &corpus;
  Random &random;
  mlir::OpBuilder builder;
  mlir::Location loc;
};

/// Deletes, repeats or exchanges words or lines of `text`.
void mutateText(std::string &text, Random &random);

/// Cuts `bytes` short, or changes a few of them.
void mutateBytes(std::string &bytes, Random &random);

} // namespace sluice::mutation

#endif // SLUICE_TEST_MUTATION_MUTATOR_H
