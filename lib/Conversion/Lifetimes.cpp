//===- Lifetimes.cpp - Where scopes and handles end -----------------------===//
//
// Only the ordinary ends are emitted. After a failure the runtime closes the
// scopes and releases the handles that the call still has.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "sluice/Conversion/Replay/Passes.h"
#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::lowering;

void lowering::inlineScopes(ModuleState &state, func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](Operation *op) {
    if (!isa<WithDeviceOp, WithStreamOp>(op))
      return;
    Emitter emit(state, op);
    emit.checkedCall(isa<WithDeviceOp>(op) ? EntryPoint::scope_enter_device
                                           : EntryPoint::scope_enter_stream,
                     emit.lowered(op->getOperand(0)));
    Block &body = op->getRegion(0).front();
    Operation *yield = body.getTerminator();
    rewriter.inlineBlockBefore(&body, op);
    emit.checkedCall(EntryPoint::scope_exit, {});
    rewriter.replaceOp(op, yield->getOperands());
    yield->erase();
  });
}

void lowering::lowerReplayMarks(ModuleState &state, func::FuncOp function) {
  function.walk([&](StreamWaitStreamOp op) {
    Emitter emit(state, op);
    if (auto site = op->getAttrOfType<IntegerAttr>(kReplayBeginAttr))
      emit.checkedCall(EntryPoint::replay_begin,
                       {emit.lowered(op.getWaiter()), emit.i64(site.getInt())});
    else if (op->hasAttr(kReplayEndAttr))
      emit.checkedCall(EntryPoint::replay_end, {});
    else
      return;
    op.erase();
  });
}

void lowering::restoreStackInLoops(ModuleState &state, func::FuncOp function) {
  llvm::SetVector<Operation *> loops;
  function.walk([&](memref::AllocaOp op) {
    Operation *scope =
        op->getParentWithTrait<OpTrait::AutomaticAllocationScope>();
    if (isa<LoopLikeOpInterface>(scope))
      loops.insert(scope);
  });
  for (Operation *loop : loops)
    for (Region &body : loop->getRegions()) {
      Emitter emit(state, &body.front().front());
      Value top = LLVM::StackSaveOp::create(emit, emit.getPointerType());
      emit.setInsertionPoint(body.front().getTerminator());
      LLVM::StackRestoreOp::create(emit, top);
    }
}

static bool mayEscape(Value handle);

/// Whether a stream may outlive a scope in which it is current.
static bool leaksCurrentStream(WithStreamOp scope) {
  return scope
      .walk([](Operation *op) {
        bool leaks = isa<CallOpInterface>(op) ||
                     (isa<StreamCurrentOp>(op) && mayEscape(op->getResult(0)));
        return leaks ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Whether `handle` may be reachable other than through its own uses.
static bool mayEscape(Value handle) {
  return llvm::any_of(handle.getUsers(), [](Operation *user) {
    if (auto scope = dyn_cast<WithStreamOp>(user))
      return leaksCurrentStream(scope);
    return !user->hasTrait<HostOnly>() || isa<StreamSetOp, StreamPackOp>(user);
  });
}

namespace {
/// The places where a handle dies. Each path out of its scope has exactly one.
struct Ends {
  Value handle;
  /// It dies right after these ops.
  SmallVector<Operation *> lastUses = {};
  /// It dies on these branches.
  SmallVector<BlockOperand *> edges = {};
};
} // namespace

static Ends findEnds(Value handle) {
  Block *home = handle.getParentBlock();
  llvm::SmallMapVector<Block *, Operation *, 4> lastUse;
  lastUse[home] = handle.getDefiningOp();
  for (Operation *user : handle.getUsers()) {
    user = home->getParent()->findAncestorOpInRegion(*user);
    Operation *&last = lastUse[user->getBlock()];
    if (!last || last->isBeforeInBlock(user))
      last = user;
  }

  // The handle is live in each block between its definition and a use.
  llvm::SetVector<Block *> live(llvm::from_range,
                                llvm::make_first_range(lastUse));
  for (size_t i = 1; i < live.size(); ++i)
    live.insert_range(live[i]->getPredecessors());
  auto isLiveIn = [&](Block *block) {
    return block != home && live.contains(block);
  };

  Ends ends{handle};
  for (Block *block : live) {
    if (llvm::none_of(block->getSuccessors(), isLiveIn)) {
      ends.lastUses.push_back(lastUse[block]);
      continue;
    }
    for (BlockOperand &edge : block->getTerminator()->getBlockOperands())
      if (!isLiveIn(edge.get()))
        ends.edges.push_back(&edge);
  }
  return ends;
}

/// Puts a new block on `edge`, and returns that block's branch.
static Operation *splitEdge(BlockOperand &edge) {
  Block *target = edge.get();
  Location loc = edge.getOwner()->getLoc();
  OpBuilder builder(loc.getContext());
  Block *block = builder.createBlock(
      target, target->getArgumentTypes(),
      SmallVector<Location>(target->getNumArguments(), loc));
  edge.set(block);
  return cf::BranchOp::create(builder, loc, target, block->getArguments());
}

void lowering::releaseHandles(ModuleState &state, func::FuncOp function) {
  // All are found first, because each insertion spoils the order of its block.
  SmallVector<Ends> all;
  function.walk([&](Operation *op) {
    auto stream = dyn_cast<StreamCreateOp>(op);
    bool owned = isa<EventCreateOp>(op) || (stream && stream.getDedicated());
    if (owned && !mayEscape(op->getResult(0)))
      all.push_back(findEnds(op->getResult(0)));
  });

  for (const Ends &ends : all) {
    auto releaseBefore = [&](Operation *op) {
      Emitter emit(state, op);
      emit.setLoc(ends.handle.getLoc());
      emit.checkedCall(isa<EventType>(ends.handle.getType())
                           ? EntryPoint::event_release
                           : EntryPoint::stream_release,
                       emit.lowered(ends.handle));
    };
    for (Operation *op : ends.lastUses)
      releaseBefore(op->getNextNode());
    for (BlockOperand *edge : ends.edges)
      releaseBefore(splitEdge(*edge));
  }
}
