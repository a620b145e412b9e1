//===- Passing.cpp - What work may be delayed past ------------------------===//

#include "Fusion/Passing.h"
#include "sluice/Dialect/SluiceOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::fusion;
using linalg::LinalgOp;

bool Aliases::mayOverlap(Value lhs, Value rhs) {
  auto getRoot = [](Value value) {
    while (auto view = value.getDefiningOp<ViewLikeOpInterface>())
      value = view.getViewSource();
    return value;
  };
  auto isKnown = [](Value root) {
    if (Operation *op = root.getDefiningOp())
      return isa<AllocOp, memref::AllocOp, memref::AllocaOp,
                 memref::GetGlobalOp>(op);
    return isa<func::FuncOp>(root.getParentBlock()->getParentOp());
  };
  lhs = getRoot(lhs);
  rhs = getRoot(rhs);
  return lhs == rhs || !isKnown(lhs) || !isKnown(rhs);
}

SmallVector<Value> fusion::getBuffers(Operation *root) {
  SmallVector<Value> buffers;
  root->walk([&](Operation *op) {
    llvm::copy_if(op->getOperands(), std::back_inserter(buffers),
                  [](Value value) { return isa<MemRefType>(value.getType()); });
  });
  return buffers;
}

/// Whether a program can rely on nothing that would follow from `other` being
/// `stream`.
static bool isAnotherStream(Value other, Value stream) {
  return other != stream && other.getDefiningOp<StreamCreateOp>() &&
         stream.getDefiningOp<StreamCreateOp>();
}

static bool isOnlyRecorded(Value event) {
  return event.getDefiningOp<EventCreateOp>() &&
         llvm::all_of(event.getUsers(), llvm::IsaPred<EventRecordOp>);
}

/// Why no work on `stream` may pass `op`, which is not work itself.
static const char *findBarrier(Operation *op, Value stream) {
  constexpr const char *kWait = "the stream waits between them";
  constexpr const char *kRecord =
      "something depends on a record of the stream between them";
  auto unlessElsewhere = [&](Value other, const char *reason) {
    return isAnotherStream(other, stream) ? nullptr : reason;
  };
  return TypeSwitch<Operation *, const char *>(op)
      .Case<AllocOp, DeallocOp, AssertOp, EventCreateOp, StreamCreateOp,
            memref::AllocOp, memref::AllocaOp>([](auto) { return nullptr; })
      .Case([&](EventRecordOp record) {
        return isOnlyRecorded(record.getEvent())
                   ? nullptr
                   : unlessElsewhere(record.getStream(), kRecord);
      })
      .Case([&](StreamWaitEventOp wait) {
        return unlessElsewhere(wait.getStream(), kWait);
      })
      .Case([&](StreamWaitStreamOp) {
        const char *waits = unlessElsewhere(op->getOperand(0), kWait);
        return op->getOperand(1) == stream || !waits
                   ? unlessElsewhere(op->getOperand(1), kRecord)
                   : waits;
      })
      .Default([](Operation *other) {
        return isMemoryEffectFree(other)
                   ? nullptr
                   : "an op between them may observe the stream";
      });
}

void PassedOps::add(Operation *op) {
  if (isa<DispatchOp, CopyOp, FillOp>(op))
    return work.push_back(op);
  if (const char *reason = findBarrier(op, stream)) {
    barrier = reason;
    ++numBarriers;
  }
}

/// The memrefs that `work` may write.
static SmallVector<Value> getWritten(Operation *work) {
  if (auto copy = dyn_cast<CopyOp>(work))
    return {copy.getTarget()};
  SmallVector<Value> written;
  work->walk([&](Operation *op) {
    auto stage = dyn_cast<LinalgOp>(op);
    if (!stage && isa<memref::LoadOp, memref::DimOp>(op))
      return;
    llvm::append_range(written,
                       stage ? stage.getDpsInits() : op->getOperands());
  });
  llvm::erase_if(written,
                 [](Value value) { return !isa<MemRefType>(value.getType()); });
  return written;
}

static bool writesWhatIsUsed(Operation *writer, Operation *user,
                             Aliases &aliases) {
  SmallVector<Value> used = getBuffers(user);
  return llvm::any_of(getWritten(writer), [&](Value written) {
    return llvm::any_of(used, [&](Value buffer) {
      return aliases.mayOverlap(written, buffer);
    });
  });
}

bool PassedOps::feedsAny(LinalgOp stage) const {
  return llvm::any_of(work, [&](Operation *op) {
    return writesWhatIsUsed(stage, op, aliases);
  });
}

const char *PassedOps::findObstacle(LinalgOp stage) const {
  if (cast<DispatchOp>(stage->getParentOp()).getStream() != stream)
    return "they are on different streams";
  if (barrier)
    return barrier;
  if (feedsAny(stage) || llvm::any_of(work, [&](Operation *op) {
        return writesWhatIsUsed(op, stage, aliases);
      }))
    return "work between them uses the same memory";
  return nullptr;
}
