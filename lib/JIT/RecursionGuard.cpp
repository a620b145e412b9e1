//===- RecursionGuard.cpp - Turns runaway recursion into an error ---------===//

#include "RecursionGuard.h"
#include "HostSymbols.h"

#include "sluice/Codegen/Passes.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SCCIterator.h"

using namespace mlir;

static SmallVector<func::FuncOp> findRecursiveFunctions(ModuleOp module) {
  SmallVector<func::FuncOp> functions;
  const CallGraph graph(module);
  for (auto scc = llvm::scc_begin(&graph); !scc.isAtEnd(); ++scc) {
    if (!scc.hasCycle())
      continue;
    for (const CallGraphNode *node : *scc) {
      if (node->isExternal())
        continue;
      auto function =
          dyn_cast<func::FuncOp>(node->getCallableRegion()->getParentOp());
      if (function && function->getParentOp() == module)
        functions.push_back(function);
    }
  }
  return functions;
}

void sluice::guardRecursion(ModuleOp module) {
  SmallVector<func::FuncOp> functions = findRecursiveFunctions(module);
  if (functions.empty())
    return;

  module.getContext()->loadDialect<cf::ControlFlowDialect>();
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto hasStackRoom = func::FuncOp::create(
      builder, module.getLoc(), (kExternalPrefix + kHasStackRoomName).str(),
      builder.getFunctionType({}, builder.getI1Type()));
  hasStackRoom.setPrivate();
  for (func::FuncOp function : functions) {
    Location loc = function.getLoc();
    builder.setInsertionPointToStart(&function.front());
    auto call = func::CallOp::create(builder, loc, hasStackRoom);
    cf::AssertOp::create(
        builder, loc, call.getResult(0),
        ("stack overflow: '" + function.getName() + "' recurses too deeply")
            .str());
  }
}
