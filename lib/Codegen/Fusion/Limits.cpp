//===- Limits.cpp - How much a target's kernel can take -------------------===//

#include "Fusion/Limits.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace sluice;

bool fusion::fitsBindings(const Target &target, ArrayRef<linalg::LinalgOp> ops,
                          ArrayRef<Value> temporaries) {
  SetVector<Value> buffers;
  for (linalg::LinalgOp op : ops) {
    for (OpOperand &operand : op->getOpOperands())
      if (op.isDpsInit(&operand) || op.payloadUsesValueFromOperand(&operand))
        buffers.insert(operand.get());
    getUsedValuesDefinedAbove(op->getRegions(), buffers);
  }
  int64_t limit = target.deviceType == "vulkan" ? 4 : 32;
  return llvm::count_if(buffers, [&](Value buffer) {
           return isa<ShapedType>(buffer.getType()) &&
                  !llvm::is_contained(temporaries, buffer);
         }) <= limit;
}
