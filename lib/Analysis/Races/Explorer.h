//===- Explorer.h - The search for races along a function's paths ---------===//
//
// The explorer runs a function with symbols for its inputs. A condition that it
// cannot decide splits a path in two, and all paths then advance together, one
// op at a time. So each path is straight-line code, on which the check is
// exact. When there are too many, some are merged, which can hide no race but
// can leave one in doubt.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_ANALYSIS_RACES_EXPLORER_H
#define SLUICE_LIB_ANALYSIS_RACES_EXPLORER_H

#include "History.h"
#include "Outlines.h"
#include "sluice/Dialect/SluiceOps.h"

#include "mlir/IR/Dominance.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace sluice::races {

/// A dealloc that a path has made.
struct Release {
  Party party;
  /// It happened only if all of these are non-negative.
  llvm::SmallVector<Linear, 0> conditions;
  /// Whether paths that did not make it were merged with this one.
  bool isPartial;
  /// One of the same buffer that was made under other conditions.
  const Release *previous;
};

/// The state at the end of a path, or of several that were merged.
struct Path {
  Timeline timeline;
  /// Two slots for each value: see `Explorer::getSlot`.
  PersistentArray<const Known *> values = {};
  /// For each buffer, who freed it.
  PersistentArray<const Release *> frees = {};
  /// The current device, and each device's stream if that has been set.
  unsigned device = 0;
  PersistentArray<Handle> streams = {};
  /// Forms that are non-negative on this path.
  llvm::SmallVector<Linear, 0> facts = {};
  /// Work that may have been waited for in a way that was lost.
  Clock disputed = {};
  /// The return by which the latest call was left.
  mlir::Operation *exit = nullptr;
};

using Paths = llvm::SmallVector<Path, 1>;

class Explorer {
public:
  Explorer(mlir::func::FuncOp root, Outlines &outlines, SearchOptions options,
           llvm::SmallVectorImpl<Hazard> &hazards);

  void run();

  /// The functions whose calls were trusted to keep the calling convention.
  llvm::ArrayRef<mlir::Operation *> getTrusted() const {
    return trusted.getArrayRef();
  }

private:
  class PathScope;
  class LoopRunner;

  /// What a question to the solver costs, in visits of an op.
  static constexpr unsigned kSolverEffort = 16;

  struct HandleInfo {
    enum Kind {
      /// Differs from all but the unknown.
      Created,
      /// Differs from other arguments too.
      Argument,
      /// A current, default or external stream.
      Ambient,
      Unknown,
    };
    Kind kind = Created;
    mlir::Value origin = {};
    /// Of a stream.
    std::optional<unsigned> device = {};
  };

  struct DeviceInfo {
    /// Empty unless it has an index. Devices with two names differ.
    llvm::StringRef name = {};
    Handle firstStream = kHost, defaultStream = kHost;
  };

  struct Entry {
    unsigned slot;
    /// What the value is on every path, which saves each from holding it.
    const Known *settled = nullptr;
  };

  /// Records of a loop that stand for iterations at any distance.
  struct DistantRecords {
    unsigned begin, end;
    /// What had been enqueued before the loop.
    Clock before;
    bool contains(const Record &record) const {
      return begin <= record.sequence && record.sequence < end;
    }
  };

  // Explorer.cpp: values, and ops without regions.
  static bool isFollowed(mlir::Type type);
  /// A value's second slot holds what a loop remembers of it.
  unsigned getSlot(mlir::Value value, bool isSecond = false) {
    return getSlot(value.getAsOpaquePointer()) + isSecond;
  }
  unsigned getSlot(const void *key) { return getEntry(key).slot; }
  Entry &getEntry(const void *key);
  /// What `value` is on `path`, or null if that is not known.
  const Known *find(const Path &path, mlir::Value value);
  const Known &get(Path &path, mlir::Value value);
  void bind(Path &path, mlir::Value value, const Known *known);
  void bind(Path &path, mlir::ValueRange targets, mlir::ValueRange sources);
  void bindUnknown(Paths &paths, mlir::ValueRange values);
  const Known *createUnknown(mlir::Value value);
  void visit(mlir::Block &block, Paths &paths);
  void visit(mlir::Operation *op, Paths &paths);
  void visitHostOp(mlir::Operation *op, Paths &paths);
  void evaluateResults(mlir::Operation *op, Paths &paths);
  /// Charges for effort, and gives whether the search may go on.
  bool spend(mlir::Operation *op, unsigned effort);

  // Handles.cpp: devices, streams and events.
  Handle createHandle(HandleInfo info);
  unsigned createDevice(llvm::StringRef name = {});
  unsigned getDevice(Handle stream);
  Handle getCurrentStream(Path &path, unsigned device);
  Handle getDefaultStream(unsigned device);
  bool mayBeSameDevice(std::optional<unsigned> a,
                       std::optional<unsigned> b) const;
  bool mayBeSame(Handle a, Handle b) const;
  void dispute(Path &path, Clock clock);
  void disputeAliases(Path &path, Handle stream);
  void record(EventRecordOp op, Path &path);
  void wait(mlir::Operation *op, Handle waiter, mlir::Value other, Path &path);
  void synchronize(DeviceSynchronizeOp op, Path &path);
  void query(mlir::Operation *op, Paths &paths);
  void visitScope(mlir::Operation *op, Paths &paths);
  Handle findStream(mlir::Operation *op, Path &path);
  void visitRuntimeOp(mlir::Operation *op, Paths &paths);

  // Branches.cpp: splitting and merging paths, and calls.
  bool isSatisfiable(llvm::ArrayRef<Linear> forms, const Path &path);
  void splitOnSign(Path path, const Linear &form, Paths &nonNegative,
                   Paths &negative);
  void split(Path path, const Linear &condition, Paths &holds, Paths &fails);
  static void settle(Path path, const Linear &fact, Paths &paths);
  /// Moves the paths on which a condition holds out of `paths`.
  Paths takeWhere(Paths &paths, llvm::function_ref<Linear(Path &)> condition);
  /// Notes that a value which may be this event is no longer followed.
  void lose(const Known *known);
  const Known *generalize(const Known *a, const Known *b);
  void merge(Path &path, const Path &other);
  void limit(Paths &paths);
  void visitRegion(mlir::Region &region, Paths &paths);
  void visitBranches(mlir::Operation *op, Paths &paths);
  void visitSelect(mlir::Operation *op, Paths &paths);
  void visitCall(mlir::Operation *op, Paths &paths);
  void visitByConvention(mlir::Operation *op, Paths &paths,
                         mlir::Value onlyStream = {});

  // Loops.cpp.
  void visitLoop(mlir::Operation *op, Paths &paths);

  // Lifetimes.cpp: deallocs.
  bool isFreedByOwner(mlir::Operation *op, Path &path);
  void checkLifetime(const BufferAccess &access, const Party &party,
                     Path &path);
  const Release *mergeReleases(const Release *a, const Release *b);

  // Checks.cpp: accesses.
  Party getParty(mlir::Operation *op, Party::Agent agent);
  Party getParty(const BufferAccess &access, mlir::Operation *statement,
                 Party::Agent agent);
  Effects getEffects(mlir::Operation *op, Path &path);
  /// Checks and records accesses, by `stream` or by the host.
  void perform(mlir::Operation *op, llvm::ArrayRef<BufferAccess> accesses,
               Handle stream, Party::Agent agent, Path &path, bool isOnlyPath);
  void checkOrder(const BufferAccess &access, const Party &party, Handle stream,
                  Hazard::Kind kind, Path &path);
  llvm::StringRef findDoubt(const Record &earlier, const BufferAccess &later,
                            Handle stream, const Path &path);
  mlir::Value findName(const Record &earlier, const Party &later, Path &path);
  void enter(mlir::Block &body, Path &path);
  void leave(mlir::Block &body, Path &path);
  void report(Hazard hazard);
  void giveUp(mlir::Operation *op, llvm::StringRef reason);

  mlir::func::FuncOp root;
  Outlines &outlines;
  SearchOptions options;
  llvm::SmallVectorImpl<Hazard> &hazards;
  /// Maps the two sites of a hazard to its position.
  llvm::DenseMap<std::pair<mlir::Operation *, mlir::Operation *>, size_t>
      reported;
  llvm::DenseSet<mlir::Operation *> doubted;

  OrderGraph graph;
  Evaluator evaluator;
  Symbols &symbols = evaluator.getSymbols();
  History history;
  mlir::DominanceInfo dominance;
  llvm::DenseMap<const void *, Entry> entries;
  /// The op being visited, if that happens once and on the only path.
  mlir::Operation *soleOp = nullptr;
  std::deque<Release> releases;

  std::vector<HandleInfo> handles{1};
  std::vector<DeviceInfo> devices;
  llvm::SmallVector<Handle> allStreams, foreignStreams;
  /// Whether any stream may be of a device other than the first.
  bool hasOtherDevices = false;
  /// The streams that integers stand for.
  std::map<Linear, Handle> streamIds;
  llvm::DenseMap<Handle, const Known *> idsOfStreams;
  /// The events that unknown ones may be, and the unknown that were recorded.
  llvm::SetVector<Handle> lostEvents, unknownEvents;
  /// For each wait, its event if that was never seen recorded.
  llvm::MapVector<mlir::Operation *, std::optional<mlir::Value>> waits;

  /// The calls that are being followed, and the stack memory that is live.
  llvm::SmallVector<mlir::Operation *, 0> calls;
  llvm::SmallVector<const Buffer *> stack;
  llvm::SetVector<mlir::Operation *> trusted;
  /// The buffers of the root's arguments.
  llvm::SmallVector<const Buffer *> arguments;
  /// Symbols before this one are the root's arguments.
  unsigned numArgumentSymbols = 0;

  /// How many constructs hold paths other than those being advanced.
  unsigned numSuspended = 0;
  /// The product of the trip counts of the loops that are being unrolled.
  int64_t unrolling = 1;
  llvm::SmallVector<DistantRecords> distant, hidden;

  /// Effort beyond looking once at each op, counted in visits of an op.
  uint64_t spent = 0;
  /// What may be spent. It grows with each op that is seen.
  uint64_t budget;
  llvm::DenseSet<mlir::Block *> seen;
};

/// Lets the evaluator see the values of a path.
class Explorer::PathScope : public Scope {
public:
  PathScope(Explorer &explorer, Path &path) : explorer(explorer), path(path) {}
  const Known &get(mlir::Value value) override {
    return explorer.get(path, value);
  }

private:
  Explorer &explorer;
  Path &path;
};

} // namespace sluice::races

#endif // SLUICE_LIB_ANALYSIS_RACES_EXPLORER_H
