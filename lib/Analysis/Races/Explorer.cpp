//===- Explorer.cpp - The search for races along a function's paths -------===//

#include "Explorer.h"
#include "sluice/Analysis/HappensBefore.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::races;

/// The effort that any function may cost, and what each of its ops adds.
constexpr uint64_t kBaseBudget = 500'000, kBudgetPerOp = 32;

Explorer::Explorer(func::FuncOp root, Outlines &outlines, SearchOptions options,
                   SmallVectorImpl<Hazard> &hazards)
    : root(root), outlines(outlines), options(options), hazards(hazards),
      budget(kBaseBudget) {}

bool Explorer::isFollowed(Type type) {
  return isNumber(type) || isHandleType(type) || isa<BaseMemRefType>(type);
}

Explorer::Entry &Explorer::getEntry(const void *key) {
  return entries.try_emplace(key, Entry{2 * entries.size()}).first->second;
}

const Known *Explorer::find(const Path &path, Value value) {
  const Entry &entry = getEntry(value.getAsOpaquePointer());
  return entry.settled ? entry.settled : path.values[entry.slot];
}

const Known &Explorer::get(Path &path, Value value) {
  const Known *known = find(path, value);
  if (!known)
    bind(path, value, known = createUnknown(value));
  return *known;
}

void Explorer::bind(Path &path, Value value, const Known *known) {
  Entry &entry = getEntry(value.getAsOpaquePointer());
  if (soleOp && value.getDefiningOp() == soleOp)
    entry.settled = known;
  else
    path.values = path.values.with(entry.slot, known, graph.getArena());
}

void Explorer::bind(Path &path, ValueRange targets, ValueRange sources) {
  // A loop may pass its arguments to each other, so all are read first.
  SmallVector<std::pair<Value, const Known *>> bindings;
  for (auto [target, source] : llvm::zip(targets, sources))
    if (isFollowed(target.getType()))
      bindings.emplace_back(target, &get(path, source));
  for (auto [target, known] : bindings)
    bind(path, target, known);
}

void Explorer::bindUnknown(Paths &paths, ValueRange values) {
  for (Value value : values)
    if (isFollowed(value.getType())) {
      const Known *known = createUnknown(value);
      for (Path &path : paths)
        bind(path, value, known);
    }
}

const Known *Explorer::createUnknown(Value value) {
  if (isa<DeviceType>(value.getType()))
    return evaluator.keep(Known{.handle = createDevice()});
  if (isHandleType(value.getType()))
    return evaluator.keep(
        Known{.handle = createHandle({HandleInfo::Unknown, value})});
  return evaluator.createUnknown(value);
}

bool Explorer::spend(Operation *op, unsigned effort) {
  bool wasWithin = spent <= budget;
  spent += effort;
  if (wasWithin && spent > budget)
    giveUp(op, "it has too many paths or undecided accesses, so this and what "
               "follows are not checked");
  return spent <= budget;
}

void Explorer::evaluateResults(Operation *op, Paths &paths) {
  for (OpResult result : op->getResults()) {
    if (!isFollowed(result.getType()))
      continue;
    // What is new is the same on all paths, so that they can be merged.
    const Buffer *buffer = nullptr;
    const Known *unknown = nullptr;
    if (isa<BaseMemRefType>(result.getType()) &&
        (isAllocation(op) || isa<bufferization::ToBufferOp>(op)))
      buffer = evaluator.createBuffer(result);
    if (isa<memref::AllocaOp>(op))
      stack.push_back(buffer);
    for (Path &path : paths) {
      PathScope scope(*this, path);
      const Known *known = buffer ? evaluator.viewAll(buffer, &scope)
                                  : evaluator.evaluate(result, scope);
      if (!known)
        known = unknown = unknown ? unknown : createUnknown(result);
      bind(path, result, known);
    }
  }
}

void Explorer::visitHostOp(Operation *op, Paths &paths) {
  if (!isMemoryEffectFree(op))
    for (Path &path : paths)
      perform(op, getEffects(op, path).accesses, kHost, Party::Host, path,
              paths.size() == 1);
  evaluateResults(op, paths);
}

/// Whether the results of `op` may say where, or on which stream, work is done.
static bool hasTellingResults(Operation *op) {
  return llvm::any_of(op->getResultTypes(), [&](Type type) {
    return isHandleType(type) || isa<BaseMemRefType>(type) ||
           (type.isIndex() && !isa<LoopLikeOpInterface>(op));
  });
}

void Explorer::visit(Operation *op, Paths &paths) {
  Value stream = getStreamOfWork(op);
  if (!stream && isa<LoopLikeOpInterface>(op))
    stream = outlines.get(op).onlyStream;
  if (stream) {
    for (Path &path : paths)
      perform(op, getEffects(op, path).accesses, get(path, stream).handle,
              Party::Stream, path, paths.size() == 1);
    return evaluateResults(op, paths);
  }
  if (op->hasTrait<HostOnly>())
    return visitRuntimeOp(op, paths);
  if (isa<AssertOp, cf::AssertOp>(op))
    return llvm::erase_if(paths, [&](Path &path) {
      return get(path, op->getOperand(0)).number == 0;
    });
  if (isa<arith::SelectOp>(op) && hasTellingResults(op) &&
      isNumber(op->getOperand(0).getType()))
    return visitSelect(op, paths);

  if (isa<CallOpInterface>(op)) {
    func::FuncOp callee = outlines.getCallee(op);
    if (!callee)
      return visitByConvention(op, paths);
    const Outlines::Outline &outline = outlines.get(callee);
    bool isPlain =
        !outline.usesRuntime && !outline.frees && !hasTellingResults(op);
    return isPlain ? visitHostOp(op, paths) : visitCall(op, paths);
  }
  if (op->getNumRegions() != 0 && !isa<linalg::LinalgOp>(op)) {
    const Outlines::Outline &outline = outlines.get(op);
    bool isNew = !outlines.getOriginal(op);
    if (outline.usesRuntime || outline.frees || hasTellingResults(op) || isNew)
      return isa<LoopLikeOpInterface>(op) ? visitLoop(op, paths)
                                          : visitBranches(op, paths);
  }
  Operation *original = outlines.getOriginal(op);
  if (isa_and_present<func::ReturnOp>(original))
    for (Path &path : paths)
      path.exit = original;
  else
    visitHostOp(op, paths);
}

/// Whether one path may become several in `op`.
static bool maySplit(Operation *op) {
  return op->getNumRegions() != 0 ||
         isa<CallOpInterface, arith::SelectOp, StreamQueryOp, EventQueryOp>(op);
}

void Explorer::visit(Block &block, Paths &paths) {
  bool isFirst = seen.insert(&block).second;
  bool isBody = &block == outlines.getBody(root);
  size_t outerStack = stack.size();
  for (Operation &op : block) {
    if (isFirst && spent <= budget)
      budget += kBudgetPerOp;
    if (paths.empty() || !spend(&op, paths.size() - isFirst)) {
      paths.clear();
      break;
    }
    soleOp = isBody && paths.size() == 1 && !maySplit(&op) ? &op : nullptr;
    visit(&op, paths);
    limit(paths);
  }
  if (!block.getParentOp()->hasTrait<OpTrait::AutomaticAllocationScope>())
    return;
  for (const Buffer *buffer : llvm::drop_begin(stack, outerStack))
    for (Path &path : paths) {
      bool isFunction = isa<func::FuncOp>(block.getParentOp());
      Operation *end = isFunction ? path.exit : &block.back();
      checkOrder({buffer, {.isWhole = true}, AccessKind::Write, end, end},
                 getParty(end, Party::Host), kHost, Hazard::ScopeEnd, path);
    }
  stack.truncate(outerStack);
}

void Explorer::run() {
  Block *body = outlines.getBody(root);
  if (!body)
    return giveUp(root, "its branches cannot be followed");
  Paths paths = {Path{Timeline(graph)}};
  enter(*body, paths.front());
  visit(*body, paths);
  for (Path &path : paths)
    leave(*body, path);
  for (auto &[op, event] : waits)
    if (event && spent <= budget)
      report({.kind = Hazard::NeverRecorded,
              .later = getParty(op, Party::Host),
              .subject = *event});
}

SmallVector<Hazard, 0> sluice::findHazards(ModuleOp module,
                                           SearchOptions options) {
  Outlines outlines(module);
  SmallVector<func::FuncOp> functions;
  module.walk<WalkOrder::PreOrder>([&](func::FuncOp function) {
    if (!function.isExternal())
      functions.push_back(function);
    return WalkResult::skip();
  });
  // A private function is checked where it is called, and may leave it to its
  // callers to wait.
  DenseSet<Operation *> called;
  if (llvm::any_of(functions, [](func::FuncOp f) { return !f.isPublic(); }))
    module.walk(
        [&](func::CallOp call) { called.insert(outlines.getCallee(call)); });
  SetVector<Operation *> roots;
  for (func::FuncOp function : functions)
    if (function.isPublic() || !called.contains(function))
      roots.insert(function);

  SmallVector<Hazard, 0> hazards;
  for (size_t next = 0; next != roots.size(); ++next) {
    if (!outlines.get(roots[next]).usesRuntime)
      continue;
    Explorer explorer(cast<func::FuncOp>(roots[next]), outlines, options,
                      hazards);
    explorer.run();
    roots.insert_range(explorer.getTrusted());
  }

  // A function that several others call may have shown one hazard to each.
  DenseSet<std::tuple<Operation *, Operation *, unsigned>> unique;
  llvm::erase_if(hazards, [&](const Hazard &hazard) {
    return !unique
                .insert({hazard.later.site, hazard.earlier.site,
                         hazard.isCertain()})
                .second;
  });
  return hazards;
}
