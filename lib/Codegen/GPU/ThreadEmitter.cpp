//===- ThreadEmitter.cpp - What every GPU kernel is made of ---------------===//

#include "GPU/ThreadEmitter.h"
#include "Utils.h"
#include "Window.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace sluice;
using namespace sluice::gpugen;

ThreadEmitter::ThreadEmitter(ImplicitLocOpBuilder &builder,
                             const LoopNest &nest, const Schedule &schedule,
                             const Processor &processor)
    : builder(builder), nest(nest), schedule(schedule), processor(processor) {
  // Operands that are one view share a buffer, of which devices bind few.
  auto add = [&](const Access &access) {
    auto [entry, isNew] = buffers.try_emplace(access.view);
    if (isNew) {
      Window window = Window::get(builder, access.view);
      entry->second = {window.elements, window.start};
    }
    const Index &start = entry->second.start;
    origins[&access] = access.offset.isSame(start) ? 0 : access.offset - start;
  };
  llvm::for_each(nest.inputs, add);
  llvm::for_each(nest.outputs, add);
}

//===----------------------------------------------------------------------===//
// Places and control flow
//===----------------------------------------------------------------------===//

Index ThreadEmitter::getThread() const {
  return {builder,
          gpu::ThreadIdOp::create(builder, gpu::Dimension::x).getResult()};
}

Index ThreadEmitter::getBlock() const {
  return {builder,
          gpu::BlockIdOp::create(builder, gpu::Dimension::x).getResult()};
}

Point ThreadEmitter::locatePiece(Index piece) {
  // The column loop varies fastest, and then the others from the inside out.
  SmallVector<unsigned> order = nest.getLoops(/*reduction=*/false);
  if (!nest.loops[schedule.columnLoop].isReduction) {
    llvm::erase(order, schedule.columnLoop);
    order.push_back(schedule.columnLoop);
  }
  Point point(nest.loops.size());
  for (unsigned loop : llvm::reverse(order)) {
    // A count is 0 only when there is no block to run.
    Index count = max(schedule.pieceCounts[loop], 1);
    bool isLast = loop == order.front() && !nest.chunks;
    point[loop] = count.is(1) ? 0
                              : (isLast ? piece : piece % count) *
                                    schedule.getPieceSize(loop);
    if (!isLast)
      piece = piece / count;
  }

  reductionEnds.clear();
  for (const Loop &loop : nest.loops)
    reductionEnds.push_back(loop.extent);
  if (const std::optional<ReductionChunks> &chunks = nest.chunks) {
    point[chunks->loop] = piece * chunks->length;
    Index &end = reductionEnds[chunks->loop];
    end = min(point[chunks->loop] + chunks->length, end);
    chunkOffset = piece * chunks->stride;
  }
  return point;
}

Value ThreadEmitter::isLess(const Index &lhs, const Index &rhs) const {
  Value left = lhs.materialize(builder);
  return builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, left,
                                             rhs.materialize(builder));
}

void ThreadEmitter::emitIf(Value condition, function_ref<void()> then) const {
  if (!condition)
    return then();
  scf::IfOp::create(builder, condition, [&](OpBuilder &, Location) {
    then();
    scf::YieldOp::create(builder);
  });
}

Values
ThreadEmitter::emitReductions(ArrayRef<unsigned> loops, Point point,
                              const Values &carried,
                              function_ref<Values(Point, Values)> body) const {
  if (loops.empty())
    return body(std::move(point), carried);
  unsigned loop = loops.front();
  return emitLoop(builder, point[loop], reductionEnds[loop], 1, carried,
                  [&](Index step, const Values &inner) {
                    point[loop] = step;
                    return emitReductions(loops.drop_front(), point, inner,
                                          body);
                  });
}

Value ThreadEmitter::allocateShared(Type element, int64_t count) const {
  auto space =
      builder.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  return memref::AllocaOp::create(
      builder, MemRefType::get(count, element, AffineMap(), space));
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value ThreadEmitter::getPosition(const Access &access,
                                 const Point &point) const {
  Index position = origins.at(&access);
  if (llvm::any_of(nest.outputs,
                   [&](const Access &output) { return &output == &access; }))
    position = position + chunkOffset;
  for (auto [stride, variable] : llvm::zip_equal(access.strides, point))
    position = position + stride.elements * variable;
  return position.materialize(builder);
}

static llvm::Align getAlignment(VectorType type) {
  return llvm::Align(type.getNumElements() * type.getElementTypeBitWidth() / 8);
}

int64_t ThreadEmitter::getRun(const Access &access, unsigned loop,
                              int64_t width) const {
  int64_t run = std::min(width, kVectorWidth);
  while (run > 1 && !isVectorAligned(access, loop, run, processor))
    run /= 2;
  return run;
}

Values ThreadEmitter::load(const Access &access, const Point &point,
                           unsigned loop, int64_t width) const {
  if (width > 1 && !access.dependsOn(loop))
    return Values(width, load(access, point).front());
  Value buffer = buffers.at(access.view).elements;
  int64_t run = getRun(access, loop, width);
  auto type = VectorType::get(run, access.element.getType());
  Values values;
  for (int64_t first = 0; first < width; first += run) {
    Value position = getPosition(access, advance(point, loop, first));
    if (run == 1) {
      values.push_back(memref::LoadOp::create(builder, buffer, position));
      continue;
    }
    Value vector =
        vector::LoadOp::create(builder, type, buffer, position,
                               /*nontemporal=*/false, getAlignment(type));
    for (int64_t lane : llvm::seq(run))
      values.push_back(vector::ExtractOp::create(builder, vector, lane));
  }
  return values;
}

void ThreadEmitter::store(const Access &access, const Point &point,
                          ArrayRef<Value> values, unsigned loop) const {
  Value buffer = buffers.at(access.view).elements;
  auto width = static_cast<int64_t>(values.size());
  int64_t run = getRun(access, loop, width);
  auto type = VectorType::get(run, access.element.getType());
  for (int64_t first = 0; first < width; first += run) {
    Value position = getPosition(access, advance(point, loop, first));
    if (run == 1) {
      memref::StoreOp::create(builder, values[first], buffer, position);
      continue;
    }
    Value vector =
        vector::FromElementsOp::create(builder, type, values.slice(first, run));
    vector::StoreOp::create(builder, vector, buffer, position,
                            /*nontemporal=*/false, getAlignment(type));
  }
}

//===----------------------------------------------------------------------===//
// The body
//===----------------------------------------------------------------------===//

Values ThreadEmitter::startAccumulators(const Point &point,
                                        bool fromIdentity) const {
  Values accumulators;
  for (const Output &output : nest.outputs) {
    if (!output.accumulates)
      continue;
    if (!output.combiner)
      accumulators.push_back(load(output, point).front());
    else if (fromIdentity || nest.chunks)
      accumulators.push_back(
          arith::ConstantOp::create(builder, output.combiner->identity));
    else
      accumulators.push_back(convertFloat(builder, load(output, point).front(),
                                          output.combiner->identity.getType()));
  }
  return accumulators;
}

void ThreadEmitter::finishAccumulators(const Point &point,
                                       ArrayRef<Value> accumulators,
                                       bool fromIdentity) const {
  for (const Output &output : nest.outputs) {
    if (!output.accumulates)
      continue;
    Value value = accumulators.consume_front();
    if (output.combiner && fromIdentity && !nest.chunks)
      value = output.combiner->combine(
          builder,
          convertFloat(builder, load(output, point).front(), value.getType()),
          value);
    store(output, point,
          convertFloat(builder, value, output.element.getType()));
  }
}

Values ThreadEmitter::evaluate(const Point &point, ArrayRef<Value> inputs,
                               MutableArrayRef<Value> accumulators) const {
  IRMapping values;
  for (auto [input, value] : llvm::zip_equal(nest.inputs, inputs))
    values.map(input.element, value);
  const Value *current = accumulators.begin();
  for (const Output &output : nest.outputs) {
    if (output.accumulates && output.combiner)
      ++current;
    else if (output.accumulates)
      values.map(output.element, *current++);
    else if (!output.element.use_empty())
      values.map(output.element, load(output, point).front());
  }

  for (Operation *op : nest.body) {
    if (auto index = dyn_cast<linalg::IndexOp>(op)) {
      std::optional<unsigned> loop = nest.findLoop(index);
      values.map(index, (loop ? point[*loop] : 0).materialize(builder));
    } else {
      builder.clone(*op, values);
    }
  }

  auto lookup = [&](Value original) {
    return values.lookupOrDefault(original);
  };
  Values results;
  Value *next = accumulators.begin();
  for (const Output &output : nest.outputs) {
    if (!output.accumulates) {
      results.push_back(lookup(output.yielded));
      continue;
    }
    *next = output.combiner
                ? output.combiner->accumulate(builder, *next, lookup)
                : lookup(output.yielded);
    ++next;
  }
  return results;
}

Values ThreadEmitter::emitPoints(const Point &point, int64_t width,
                                 Values accumulators) const {
  unsigned loop = schedule.columnLoop;
  SmallVector<Values> loaded;
  for (const Access &input : nest.inputs)
    loaded.push_back(load(input, point, loop, width));

  SmallVector<Values> results;
  for (int64_t lane : llvm::seq(width)) {
    Values inputs = llvm::map_to_vector(
        loaded, [&](const Values &lanes) { return lanes[lane]; });
    results.push_back(
        evaluate(advance(point, loop, lane), inputs, accumulators));
  }

  unsigned number = 0;
  for (const Output &output : nest.outputs) {
    if (output.accumulates)
      continue;
    store(output, point,
          llvm::map_to_vector(results,
                              [&](const Values &lane) { return lane[number]; }),
          loop);
    ++number;
  }
  return accumulators;
}
