//===- Destinations.cpp - Where tensor ops put their results --------------===//

#include "Destinations.h"
#include "Fusion/Traits.h"
#include "Utils.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace sluice;
using linalg::LinalgOp;

/// Gives `output` a copy of its own of the op that makes it, if that is as
/// cheap as copying its result.
static void separate(OpOperand &output) {
  Operation *source = output.get().getDefiningOp();
  auto producer = dyn_cast_if_present<LinalgOp>(source);
  bool isInitializer =
      producer && fusion::onlyMovesData(producer) &&
      producer.getDpsInits().front().getDefiningOp<tensor::EmptyOp>() &&
      llvm::all_of(producer.getDpsInputOperands(),
                   [](OpOperand *input) { return fusion::isReused(*input); });
  if (!isInitializer && !isa_and_present<tensor::EmptyOp>(source))
    return;
  Operation *own = OpBuilder(output.getOwner()).clone(*source);
  output.set(own->getResult(0));
  if (source->use_empty())
    source->erase();
  if (isInitializer)
    separate(*cast<LinalgOp>(own).getDpsInitOperand(0));
}

/// Whether `tensor` is the end of a chain of ops that starts with an empty one.
static bool hasOwnBuffer(Value tensor) {
  constexpr int kMaxChain = 64;
  for (int step = 0; step < kMaxChain; ++step) {
    auto producer = tensor.getDefiningOp<LinalgOp>();
    if (!producer)
      break;
    tensor = producer.getTiedOpOperand(cast<OpResult>(tensor))->get();
    if (tensor.getDefiningOp<tensor::EmptyOp>())
      return true;
  }
  return false;
}

/// Whether `op` has to wait for `other` anyway, as far as a short search shows.
static bool dependsOn(Operation *op, Operation *other) {
  constexpr size_t kMaxVisited = 32;
  SetVector<Operation *> found;
  found.insert(op);
  for (size_t next = 0; next < std::min(found.size(), kMaxVisited); ++next)
    for (Value operand : found[next]->getOperands())
      if (auto producer = operand.getDefiningOp<LinalgOp>())
        found.insert(producer);
  return found.contains(other);
}

static bool canOverwrite(LinalgOp op, OpOperand &input) {
  OpOperand *output = op.getDpsInitOperand(0);
  Value tensor = input.get();
  if (tensor.getType() != output->get().getType() ||
      tensor.getParentBlock() != op->getBlock() || !hasOwnBuffer(tensor))
    return false;
  return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
    auto user = dyn_cast<LinalgOp>(use.getOwner());
    if (user == op)
      return op.getMatchingIndexingMap(&use) ==
             op.getMatchingIndexingMap(output);
    return isa<tensor::DimOp>(use.getOwner()) ||
           (user && user.isDpsInput(&use) && dependsOn(op, user));
  });
}

static void overwriteDyingInput(LinalgOp op) {
  if (!fusion::isElementwise(op) || op.isInitTensor(op.getDpsInitOperand(0)) ||
      !op.getDpsInits().front().getDefiningOp<tensor::EmptyOp>())
    return;
  SmallVector<OpOperand *> inputs = op.getDpsInputOperands();
  auto *found = llvm::find_if(
      inputs, [&](OpOperand *input) { return canOverwrite(op, *input); });
  if (found == inputs.end())
    return;

  // Bufferization does not see that reading the input and writing the same
  // tensor is safe, so the body reads the output instead.
  Value tensor = (*found)->get();
  linalg::GenericOp generic = generalize(op);
  Block *body = generic.getBody();
  SmallVector<AffineMap> maps = generic.getIndexingMapsArray();
  for (int64_t number : llvm::reverse(llvm::seq(generic.getNumDpsInputs()))) {
    if (generic->getOperand(number) != tensor)
      continue;
    body->getArgument(number).replaceAllUsesWith(body->getArguments().back());
    body->eraseArgument(number);
    generic.getInputsMutable().erase(number);
    maps.erase(maps.begin() + number);
  }
  generic.setIndexingMapsAttr(Builder(generic).getAffineMapArrayAttr(maps));
  Operation *empty = generic.getOutputs().front().getDefiningOp();
  generic.getOutputsMutable().assign(tensor);
  empty->erase();
}

void sluice::chooseDestinations(Operation *root) {
  // Only ops that were visited are erased.
  for (LinalgOp op : collectOps<LinalgOp>(root)) {
    if (!op.hasPureTensorSemantics())
      continue;
    for (OpOperand &output : op.getDpsInitsMutable())
      separate(output);
    overwriteDyingInput(op);
  }
}
