//===- Sequence.cpp - Work that follows other work on one stream ----------===//

#include "Sequence.h"

#include "Streams.h"
#include "sluice/Analysis/Accesses.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::scheduling;

//===----------------------------------------------------------------------===//
// Sequences
//===----------------------------------------------------------------------===//

/// Whether `op` is host code that neither touches memory nor changes a stream.
static bool isNeutral(Operation *op) {
  return isa<AssertOp, cf::AssertOp, memref::AllocOp, memref::AllocaOp,
             DeviceCurrentOp, StreamCurrentOp>(op) ||
         isMemoryEffectFree(op);
}

/// The one stream that `op` enqueues on, if that is all that it does. Null if
/// it does nothing that matters to a stream.
static FailureOr<Value> findSoleStream(Operation *op,
                                       AccessAnalysis &accesses) {
  if (isa<AllocOp, DeallocOp>(op))
    return op->getOperand(0);
  if (isDeviceWork(op)) {
    if (accesses.hasOtherEffects(op))
      return failure();
    return op->getOperand(0);
  }
  if (isNeutral(op))
    return Value();
  if (!isa<scf::ForOp, scf::IfOp, scf::IndexSwitchOp, scf::WhileOp>(op))
    return failure();

  Value stream;
  for (Region &region : op->getRegions()) {
    for (Operation &inner : region.getOps()) {
      FailureOr<Value> used = findSoleStream(&inner, accesses);
      if (failed(used))
        return failure();
      if (!*used)
        continue;
      if ((stream && stream != *used) ||
          region.isAncestor(used->getParentRegion()))
        return failure();
      stream = *used;
    }
  }
  return stream;
}

SmallVector<Sequence> scheduling::findSequences(Block &block,
                                                AccessAnalysis &accesses,
                                                size_t maxLength) {
  SmallVector<Sequence> sequences;
  Value open;
  for (Operation &op : block) {
    FailureOr<Value> stream = findSoleStream(&op, accesses);
    if (failed(stream))
      open = nullptr;
    if (failed(stream) || !*stream)
      continue;
    if (std::exchange(open, *stream) != *stream ||
        sequences.back().ops.size() == maxLength)
      sequences.push_back({*stream, {}});
    sequences.back().ops.push_back(&op);
  }
  return sequences;
}

//===----------------------------------------------------------------------===//
// Dependences
//===----------------------------------------------------------------------===//

/// A write that finds more accesses than this to compare itself with counts as
/// a write of everything.
static constexpr size_t kMaxTracked = 256;

namespace {
/// The accesses of some memory that later ones may have to wait for directly.
class History {
public:
  /// Appends to `before` the tasks that `access` must follow, which may include
  /// `task`. A null access writes everything.
  void add(const BufferAccess *access, unsigned task, AccessAnalysis &accesses,
           SmallVectorImpl<unsigned> &before);
  size_t size() const { return reads.size() + writes.size(); }

private:
  struct Entry {
    const BufferAccess *access;
    unsigned task;
  };

  SmallVector<Entry, 2> reads, writes;
};
} // namespace

static bool covers(const BufferAccess &write, const BufferAccess &other) {
  return write.buffer == other.buffer &&
         (write.footprint.isWhole || write.footprint == other.footprint);
}

void History::add(const BufferAccess *access, unsigned task,
                  AccessAnalysis &accesses, SmallVectorImpl<unsigned> &before) {
  bool isRead = access && access->kind == AccessKind::Read;
  // What conflicts with an entry that is covered will follow this task anyway.
  auto followAndCover = [&](const Entry &entry) {
    if (access && entry.access && !accesses.mayConflict(*access, *entry.access))
      return false;
    before.push_back(entry.task);
    return !access ||
           (!isRead && entry.access && covers(*access, *entry.access));
  };
  llvm::erase_if(writes, followAndCover);
  if (!isRead)
    llvm::erase_if(reads, followAndCover);
  (isRead ? reads : writes).push_back({access, task});
}

static bool isTask(Operation *op) { return containsOp(op, isDeviceWork); }

namespace {
/// The first and the last op of a sequence that touch a buffer.
struct Users {
  Operation *first = nullptr, *last = nullptr;
  /// Whether all other users must follow the first.
  bool firstWritesAll = false;
};
} // namespace

static DenseMap<const Buffer *, Users> findUsers(const Sequence &sequence,
                                                 AccessAnalysis &accesses) {
  DenseMap<const Buffer *, Users> all;
  for (Operation *op : llvm::make_filter_range(sequence.ops, isTask)) {
    for (const BufferAccess &access : accesses.get(op)) {
      Users &users = all[access.buffer];
      users.first = users.first ? users.first : op;
      users.last = op;
      users.firstWritesAll |= op == users.first && access.footprint.isWhole &&
                              access.kind == AccessKind::Write;
    }
  }
  return all;
}

Tasks scheduling::findTasks(const Sequence &sequence, AccessAnalysis &accesses,
                            bool isExact) {
  DenseMap<const Buffer *, Users> users = findUsers(sequence, accesses);
  // Buffers have separate histories only if all are known to be separate.
  bool areSeparate =
      llvm::none_of(llvm::make_first_range(users),
                    [](const Buffer *buffer) { return buffer->isAmbiguous; });
  DenseMap<const Buffer *, History> histories;
  auto getHistory = [&](const Buffer *buffer) -> History & {
    return histories[areSeparate ? buffer : nullptr];
  };

  Tasks tasks;
  DenseMap<Operation *, unsigned> numbers;
  auto addTask = [&](Operation *op) {
    tasks.ops.push_back(op);
    tasks.graph.emplace_back();
    return numbers[op] = tasks.ops.size() - 1;
  };
  SmallVector<std::pair<Operation *, Operation *>> followers;

  addTask(nullptr);
  for (Operation *op : sequence.ops) {
    if (auto alloc = dyn_cast<AllocOp>(op)) {
      const Buffer *buffer = accesses.getBuffer(alloc);
      Users known = users.lookup(buffer);
      if (known.firstWritesAll && areSeparate) {
        followers.emplace_back(op, known.first);
      } else if (alloc.getDynamicSizes().empty()) {
        if (known.first || !areSeparate)
          tasks.shared.push_back(op);
      } else if (known.first || !areSeparate) {
        unsigned task = addTask(op);
        getHistory(buffer).add(nullptr, task, accesses, tasks.graph[task]);
      }
    } else if (auto dealloc = dyn_cast<DeallocOp>(op)) {
      if (Operation *last =
              users.lookup(accesses.getBuffer(dealloc.getMemref())).last)
        followers.emplace_back(op, last);
    } else if (isTask(op)) {
      unsigned task = addTask(op);
      for (const BufferAccess &access : accesses.get(op)) {
        History &history = getHistory(access.buffer);
        bool overflows = !isExact && access.kind != AccessKind::Read &&
                         history.size() > kMaxTracked;
        history.add(overflows ? nullptr : &access, task, accesses,
                    tasks.graph[task]);
      }
      llvm::erase(tasks.graph[task], task);
    }
  }
  addTask(nullptr);

  for (auto [follower, leader] : followers)
    tasks.followers.emplace_back(follower, numbers[leader]);
  reduce(tasks.graph);
  return tasks;
}
