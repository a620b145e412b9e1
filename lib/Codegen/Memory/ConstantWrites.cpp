//===- ConstantWrites.cpp - Writes to read-only memory --------------------===//

#include "Memory/ConstantWrites.h"
#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace sluice;

namespace {
class WriteFinder {
public:
  explicit WriteFinder(SymbolTableCollection &symbols) : symbols(symbols) {}

  /// `calls` are those that `buffer` was passed down, the innermost last.
  Operation *find(Value buffer, ArrayRef<Operation *> calls);

private:
  Operation *visit(OpOperand &use, ArrayRef<Operation *> calls);
  Operation *enter(SymbolRefAttr callee, OperandRange arguments, OpOperand &use,
                   ArrayRef<Operation *> calls);
  Operation *leave(OpOperand &use, ArrayRef<Operation *> calls);

  SymbolTableCollection &symbols;
  DenseSet<Value> seen;
};
} // namespace

Operation *WriteFinder::find(Value buffer, ArrayRef<Operation *> calls) {
  if (seen.insert(buffer).second)
    for (OpOperand &use : buffer.getUses())
      if (Operation *write = visit(use, calls))
        return write;
  return nullptr;
}

Operation *WriteFinder::enter(SymbolRefAttr callee, OperandRange arguments,
                              OpOperand &use, ArrayRef<Operation *> calls) {
  auto function = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      use.getOwner(), callee);
  if (!function || function.isExternal())
    return nullptr;
  SmallVector<Operation *> deeper(calls);
  deeper.push_back(use.getOwner());
  return find(function.getArgument(use.getOperandNumber() -
                                   arguments.getBeginOperandIndex()),
              deeper);
}

Operation *WriteFinder::leave(OpOperand &use, ArrayRef<Operation *> calls) {
  auto function = cast<func::FuncOp>(use.getOwner()->getParentOp());
  unsigned position = use.getOperandNumber();
  if (!function.getBody().hasOneBlock())
    return nullptr;
  if (!calls.empty())
    return find(calls.back()->getResult(position), calls.drop_back());
  Operation *write = nullptr;
  function->getParentOp()->walk([&](func::CallOp call) {
    if (!write && call.getCallee() == function.getName() &&
        call.resolveCallableInTable(&symbols) == function)
      write = find(call.getResult(position), {});
  });
  return write;
}

/// Whether a branch of its function may keep `op` from running.
static bool isConditional(Operation *op) {
  for (; !isa<FunctionOpInterface>(op); op = op->getParentOp())
    if (!op->getBlock()->isEntryBlock() ||
        isa<scf::IfOp, scf::IndexSwitchOp>(op))
      return true;
  return false;
}

Operation *WriteFinder::visit(OpOperand &use, ArrayRef<Operation *> calls) {
  Operation *op = use.getOwner();
  // A callee may serve other buffers too, and know which it has.
  if (!calls.empty() && isConditional(op))
    return nullptr;
  if (auto call = dyn_cast<func::CallOp>(op))
    return enter(call.getCalleeAttr(), call.getArgOperands(), use, calls);
  if (auto call = dyn_cast<HostCallOp>(op))
    return enter(call.getCalleeAttr(), call.getArgs(), use, calls);
  if (auto launch = dyn_cast<LaunchOp>(op))
    return enter(launch.getKernel(), launch.getArgs(), use, calls);
  if (isa<func::ReturnOp>(op))
    return leave(use, calls);
  if (auto view = dyn_cast<ViewLikeOpInterface>(op))
    return view.getViewSource() == use.get() ? find(view.getViewDest(), calls)
                                             : nullptr;
  return hasEffect<MemoryEffects::Write>(op, use.get()) ? op : nullptr;
}

LogicalResult sluice::checkNotWritten(memref::GetGlobalOp get,
                                      SymbolTableCollection &symbols) {
  auto global =
      symbols.lookupNearestSymbolFrom<memref::GlobalOp>(get, get.getNameAttr());
  Operation *write =
      global.getConstant() ? WriteFinder(symbols).find(get, {}) : nullptr;
  if (!write)
    return success();
  return emitError(write->getLoc())
         << "'" << write->getName() << "' writes to the constant '"
         << get.getName() << "'";
}
