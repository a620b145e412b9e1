//===- RecursionGuard.cpp - Turns runaway recursion into an error ---------===//

#include "RecursionGuard.h"
#include "HostSymbols.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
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

  module.getContext()->loadDialect<cf::ControlFlowDialect, LLVM::LLVMDialect>();
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto hasStackRoom = LLVM::LLVMFuncOp::create(
      builder, module.getLoc(), kHasStackRoomName,
      LLVM::LLVMFunctionType::get(builder.getI1Type(), {}));
  for (func::FuncOp function : functions) {
    Location loc = function.getLoc();
    builder.setInsertionPointToStart(&function.front());
    auto call = LLVM::CallOp::create(builder, loc, hasStackRoom, ValueRange());
    cf::AssertOp::create(
        builder, loc, call.getResult(),
        ("stack overflow: '" + function.getName() + "' recurses too deeply")
            .str());
  }
}
