//===- DriverGraph.cpp - CUDA and HIP graphs ------------------------------===//

#include "Backends/Driver/DriverGraph.h"
#include "Backends/Driver/Matmul.h"
#include "Backends/Driver/Transfers.h"
#include "Errors.h"

#include <algorithm>

using namespace sluice;
using namespace sluice::runtime;
using namespace sluice::runtime::driver;

static Status decline(std::string_view cause) {
  return makeError(StatusCode::Unsupported, cause);
}

static const DriverKernel &getKernel(const SluiceGraphNode &node) {
  return *static_cast<const DriverKernel *>(node.loaded);
}

static bool canFail(const SluiceGraphNode &node) {
  return node.launch && getKernel(node).canFail();
}

static std::span<const uint32_t> getDependencies(const SluiceGraphNode &node) {
  return {node.dependencies, node.dependencyCount};
}

static std::array<unsigned, 3> narrow(const int64_t (&sizes)[3]) {
  return {static_cast<unsigned>(sizes[0]), static_cast<unsigned>(sizes[1]),
          static_cast<unsigned>(sizes[2])};
}

template <typename Use>
std::optional<Code> DriverGraph::withWork(uint32_t index, FaultSlot slot,
                                          Use use) const {
  const SluiceGraphNode &node = *description.nodes[index];
  if (const SluiceCopy *copy = node.copy) {
    if (!isPlainCopy(context, *copy))
      return std::nullopt;
    return use(CopyNode{copy->target, copy->source, copy->bytes});
  }
  if (const SluiceFill *fill = node.fill) {
    // The unit must not depend on the pattern, since an update cannot change
    // it.
    auto unit = static_cast<unsigned>(std::min<size_t>(fill->elementSize, 4));
    if (getPeriod(*fill) > unit ||
        reinterpret_cast<uintptr_t>(fill->target) % unit != 0)
      return std::nullopt;
    auto value =
        static_cast<uint32_t>(fill->pattern & ((uint64_t{1} << 8 * unit) - 1));
    return use(FillNode{fill->target, value, unit,
                        fill->count * fill->elementSize / unit});
  }

  const DriverKernel &kernel = getKernel(node);
  DriverKernel::Parameters storage;
  std::span<uint64_t> parameters = kernel.pack(*node.launch, storage);
  if (kernel.canFail()) {
    parameters.end()[-2] = reinterpret_cast<uintptr_t>(slot.record);
    parameters.back() = slot.token;
  } else if (const SluiceMatmul *matmul = kernel.interface.matmul;
             matmul && suitsBlas(context.driver, *matmul, parameters)) {
    return std::nullopt;
  }
  ParameterBuffer buffer(context.driver.constants, parameters);
  return use(KernelNode{kernel.getFunction(), narrow(node.launch->grid),
                        narrow(node.launch->block), buffer.getExtra()});
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

/// For each node, whether it comes after all earlier ones and before all later
/// ones.
static std::vector<bool> findBottlenecks(const SluiceGraph &graph) {
  // That is so if no edge passes over it, no later node starts the graph, and
  // no earlier one ends it.
  std::vector<size_t> reach(graph.nodeCount, 0);
  size_t lastRoot = 0;
  for (size_t index = 0; index < graph.nodeCount; ++index) {
    if (graph.nodes[index]->dependencyCount == 0)
      lastRoot = index;
    for (uint32_t earlier : getDependencies(*graph.nodes[index]))
      reach[earlier] = index;
  }
  std::vector<bool> bottlenecks;
  for (size_t index = 0, farthest = lastRoot; index < reach.size(); ++index) {
    bottlenecks.push_back(farthest <= index);
    farthest = std::max(farthest, reach[index] ? reach[index] : reach.size());
  }
  return bottlenecks;
}

Status DriverGraph::split() {
  std::vector<bool> bottlenecks = findBottlenecks(description);
  bool isOpen = false;
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    const SluiceGraphNode &node = *description.nodes[index];
    if (node.launch)
      SLUICE_TRY(getKernel(node).checkLaunch(*node.launch));
    bool hasOwnPriority = node.priority != description.priority;
    if (hasOwnPriority && node.launch && !graphs.abilities.nodePriorities)
      return decline("the driver would lose a priority");

    bool fits = withWork(index, {}, [](const NodeWork &) {
                  return Code();
                }).has_value();
    if (!fits && (!bottlenecks[index] || hasOwnPriority))
      return decline("work outside the graph would lose its overlap");
    if (!std::exchange(isOpen, fits) || !fits)
      pieces.push_back({index, index});
    ++pieces.back().end;
    if (canFail(node))
      fallible.push_back(index);
  }
  return {};
}

Status DriverGraph::build(Piece &piece) {
  Driver &driver = context.driver;
  SLUICE_TRY(driver.check(graphs.create(&piece.graph)));
  bool usePriorities = std::any_of(
      description.nodes + piece.begin, description.nodes + piece.end,
      [&](const SluiceGraphNode *node) {
        return node->launch && node->priority != description.priority;
      });

  std::vector<void *> dependencies;
  for (uint32_t index = piece.begin; index < piece.end; ++index) {
    const SluiceGraphNode &node = *description.nodes[index];
    dependencies.clear();
    for (uint32_t earlier : getDependencies(node))
      if (earlier >= piece.begin)
        dependencies.push_back(nodes[earlier].native);
    void *&native = nodes[index].native;
    std::optional<Code> code = withWork(index, {}, [&](const NodeWork &work) {
      return graphs.addNode(&native, piece.graph, dependencies, work,
                            context.native);
    });
    SLUICE_TRY(code ? driver.check(*code)
                    : decline("a node cannot hold its values"));
    if (usePriorities && node.launch)
      SLUICE_TRY(driver.check(graphs.setPriority(native, node.priority)));
  }

  SLUICE_TRY(driver.check(
      graphs.instantiate(&piece.executable, piece.graph, usePriorities)));
  for (uint32_t index = piece.begin; index < piece.end; ++index)
    nodes[index].executable = piece.executable;
  return {};
}

Result<std::unique_ptr<DriverGraph>>
DriverGraph::create(Context &context, const SluiceGraph &description) {
  ContextScope scope(context);
  SLUICE_TRY(scope.getStatus());
  std::unique_ptr<DriverGraph> graph(new DriverGraph(context, description));
  SLUICE_TRY(graph->split());
  if (graph->pieces.size() == description.nodeCount)
    return decline("no graph would hold two nodes");
  for (Piece &piece : graph->pieces)
    if (piece.end - piece.begin > 1 ||
        description.nodes[piece.begin]->priority != description.priority)
      SLUICE_TRY(graph->build(piece));
  return graph;
}

DriverGraph::~DriverGraph() {
  for (const Piece &piece : pieces) {
    if (piece.executable)
      context.defer(context.release(
          [&] { return graphs.destroyExecutable(piece.executable); }));
    if (piece.graph)
      context.defer(
          context.release([&] { return graphs.destroy(piece.graph); }));
  }
}

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

Status DriverGraph::update(uint32_t index, FaultSlot slot) {
  if (!nodes[index].native)
    return {};
  std::optional<Code> code = withWork(index, slot, [&](const NodeWork &work) {
    return graphs.updateNode(nodes[index].executable, nodes[index].native, work,
                             context.native);
  });
  return code ? context.driver.check(*code)
              : decline("a node cannot hold its new values");
}

Status DriverGraph::updateAll(DriverStream &stream,
                              std::span<const uint32_t> changed) {
  for (uint32_t index : changed)
    if (!canFail(*description.nodes[index]))
      SLUICE_TRY(update(index, {}));
  for (size_t position = 0; position < fallible.size(); ++position) {
    SLUICE_TRY_ASSIGN(void *record, stream.log.getFaultRecord());
    SLUICE_TRY(update(fallible[position],
                      {record, stream.log.getNextToken(position)}));
  }
  return {};
}

Status DriverGraph::enqueueDirectly(uint32_t index, DriverStream &stream,
                                    SluiceTicket ticket) const {
  const SluiceGraphNode &node = *description.nodes[index];
  if (node.launch)
    return getKernel(node).launch(stream, ticket, *node.launch);
  return node.copy ? enqueueCopy(stream, ticket, *node.copy)
                   : enqueueFill(stream, *node.fill);
}

Status DriverGraph::launch(DriverStream &stream, SluiceTicket ticket,
                           std::span<const uint32_t> changed) {
  ContextScope scope(context);
  SLUICE_TRY(scope.getStatus());
  if (Status status = updateAll(stream, changed); !status.ok())
    return decline(status.message());

  auto next = fallible.begin();
  for (const Piece &piece : pieces) {
    Status status = piece.executable
                        ? context.driver.check(
                              graphs.launch(piece.executable, stream.native))
                        : enqueueDirectly(piece.begin, stream, ticket);
    // Earlier pieces have been enqueued, so this must not read as a refusal.
    if (!status.ok())
      return makeError(StatusCode::DriverError, status.message());
    for (; next != fallible.end() && *next < piece.end; ++next) {
      if (!piece.executable)
        continue;
      stream.log.addLaunch(ticket,
                           getKernel(*description.nodes[*next]).interface);
      stream.limitBacklog(ticket);
    }
  }
  return {};
}
