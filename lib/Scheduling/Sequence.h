//===- Sequence.h - Work that follows other work on one stream ------------===//

#ifndef SLUICE_LIB_SCHEDULING_SEQUENCE_H
#define SLUICE_LIB_SCHEDULING_SEQUENCE_H

#include "TaskGraph.h"

#include "mlir/IR/Block.h"

namespace sluice {
class AccessAnalysis;
} // namespace sluice

namespace sluice::scheduling {

/// Ops of a block that enqueue on one stream, with nothing between them that
/// could tell in which order they run.
struct Sequence {
  mlir::Value stream;
  /// Work, control flow around work, allocations and deallocations.
  llvm::SmallVector<mlir::Operation *> ops;
};

llvm::SmallVector<Sequence>
findSequences(mlir::Block &block, AccessAnalysis &accesses, size_t maxLength);

struct Tasks {
  /// The op of each task, or null for the entry and the exit.
  llvm::SmallVector<mlir::Operation *> ops;
  /// Reduced.
  TaskGraph graph;
  /// Allocations and deallocations that go on the stream of a task.
  llvm::SmallVector<std::pair<mlir::Operation *, unsigned>> followers;
  /// Allocations that several streams may be the first to use. They have no
  /// sizes to wait for, so they can precede the entry.
  llvm::SmallVector<mlir::Operation *> shared;
};

/// Unless it `isExact`, this takes linear time by tracking only so many parts
/// of each buffer.
Tasks findTasks(const Sequence &sequence, AccessAnalysis &accesses,
                bool isExact);

} // namespace sluice::scheduling

#endif // SLUICE_LIB_SCHEDULING_SEQUENCE_H
