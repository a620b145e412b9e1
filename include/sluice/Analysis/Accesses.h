//===- Accesses.h - The memory that an op touches -------------------------===//

#ifndef SLUICE_ANALYSIS_ACCESSES_H
#define SLUICE_ANALYSIS_ACCESSES_H

#include "sluice/Analysis/Evaluator.h"

#include "mlir/IR/SymbolTable.h"

namespace sluice {

enum class AccessKind { Read, Write, Atomic, Free };

struct BufferAccess {
  const Buffer *buffer;
  Footprint footprint;
  AccessKind kind;
  /// The innermost op, which may be in a region or a callee.
  mlir::Operation *op;
  /// The work, call or linalg op that holds or leads to `op`, or else `op`.
  mlir::Operation *site;
  /// False for a write by code that cannot be seen, and may only read.
  bool isCertain = true;
  /// It happens only if all of these are non-negative.
  llvm::SmallVector<Linear, 0> conditions = {};
};

/// All that an op does, with what is nested in it and what it calls. Memory
/// that it allocates for itself is left out.
struct Effects {
  llvm::SmallVector<BufferAccess, 0> accesses;
  /// Whether it prints, calls external code, or has effects that are not known.
  bool hasOthers = false;
  /// An op that uses a raw pointer to memory which is not known, if any does.
  mlir::Operation *untraced = nullptr;
};

/// Finds the effects of `op`, with the values from outside it taken from
/// `scope`. Symbols are looked up from `anchor`.
Effects collectEffects(mlir::Operation *op, Scope &scope, Evaluator &evaluator,
                       mlir::SymbolTableCollection &symbols,
                       mlir::Operation *anchor);

/// Whether the two may be the same memory although they are different buffers.
inline bool mayAlias(const Buffer &a, const Buffer &b) {
  return a.isAmbiguous || b.isAmbiguous;
}

/// The accesses of ops, in terms of the SSA values around them. Two ops are
/// compared as they would run in one execution of the block that holds both.
/// Results are computed on demand and kept, so they do not follow rewrites.
class AccessAnalysis : private Scope {
public:
  explicit AccessAnalysis(mlir::Operation *anchor) : anchor(anchor) {}

  llvm::ArrayRef<BufferAccess> get(mlir::Operation *op) {
    return getEffects(op).accesses;
  }
  bool hasOtherEffects(mlir::Operation *op) { return getEffects(op).hasOthers; }
  const Buffer *getBuffer(mlir::Value memref) { return getView(memref).buffer; }

  bool mayOverlap(const BufferAccess &a, const BufferAccess &b);
  /// Whether two memrefs may have an element in common.
  bool mayOverlap(mlir::Value a, mlir::Value b);
  /// Whether they may overlap, and one does more than read.
  bool mayConflict(const BufferAccess &a, const BufferAccess &b);
  /// Whether any of their accesses may conflict, or both have other effects.
  bool mayConflict(mlir::Operation *a, mlir::Operation *b);

private:
  const Known &get(mlir::Value value) override;
  const Known *evaluate(mlir::Value value);
  const Effects &getEffects(mlir::Operation *op);

  mlir::Operation *anchor;
  Evaluator evaluator;
  mlir::SymbolTableCollection symbols;
  llvm::DenseMap<mlir::Value, const Known *> values;
  llvm::DenseMap<mlir::Operation *, std::unique_ptr<Effects>> effects;
};

/// Whether the arguments of `function` differ from each other. The calling
/// convention says so, but binds only public functions.
inline bool hasDistinctArguments(mlir::Operation *function) {
  return mlir::SymbolTable::getSymbolVisibility(function) ==
         mlir::SymbolTable::Visibility::Public;
}

} // namespace sluice

#endif // SLUICE_ANALYSIS_ACCESSES_H
