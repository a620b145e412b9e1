//===- Timeline.cpp - What has finished when, as vector clocks ------------===//

#include "sluice/Analysis/Timeline.h"

using namespace mlir;
using namespace sluice;

/// How many of a stream's lanes may be taken up again.
constexpr size_t kMaxOpenLanes = 512;

const Point *OrderGraph::addPoint(Point::Kind kind, Operation *op,
                                  const Point *previous, const Point *source,
                                  Clock clock, const Point *host) {
  unsigned index = points.size();
  return points.emplace_back(
      new (arena) Point{kind, index, op, previous, source, host, clock});
}

/// A lane can go on only on a path that has all of its work.
unsigned Timeline::chooseLane(Handle stream) {
  auto &lanes = graph->lanesOfHandle[stream];
  for (unsigned &lane : llvm::reverse(lanes))
    if (enqueued[lane] == graph->laneLengths[lane]) {
      std::rotate(&lane, &lane + 1, lanes.end());
      return lanes.back();
    }
  if (lanes.size() == kMaxOpenLanes)
    lanes.erase(lanes.begin());
  graph->laneLengths.push_back(0);
  return lanes.emplace_back(graph->laneLengths.size() - 1);
}

Clock Timeline::getStart(Handle stream) {
  const Point *point = handles[stream];
  if (point && point->host == handles[kHost])
    return point->clock;
  return graph->join(sluice::getClock(point), getClock(kHost));
}

Epoch Timeline::enqueue(Handle stream, Operation *op) {
  unsigned lane = chooseLane(stream);
  Epoch epoch{lane, ++graph->laneLengths[lane]};
  enqueued = enqueued.with(lane, epoch.time, graph->arena);

  const Point *host = handles[kHost];
  Clock clock = getStart(stream).with(lane, epoch.time, graph->arena);
  set(stream,
      graph->addPoint(Point::Work, op, handles[stream], host, clock, host));
  return epoch;
}

void Timeline::record(Handle event, Handle stream, Operation *op) {
  set(event, graph->addPoint(Point::Relay, op, nullptr, handles[stream],
                             getClock(stream)));
}

void Timeline::wait(Handle waiter, Handle other, Operation *op) {
  const Point *previous = handles[waiter];
  set(waiter, graph->addPoint(Point::Relay, op, previous, handles[other],
                              graph->join(getClock(waiter), getClock(other)),
                              previous ? previous->host : nullptr));
}

void Timeline::waitForAll(Operation *op) {
  set(kHost,
      graph->addPoint(Point::Work, op, handles[kHost], nullptr, enqueued));
}

void Timeline::observe(Handle handle) {
  const Point *point = handles[handle];
  if (!point || point->kind == Point::Work)
    return;
  if (handle == kHost)
    return set(kHost, graph->addPoint(Point::Work, nullptr, point, nullptr,
                                      point->clock));
  observe(kHost);
  const Point *host = handles[kHost];
  set(handle, graph->addPoint(Point::Work, nullptr, point, host,
                              getStart(handle), host));
}

Clock Timeline::merge(const Timeline &other) {
  llvm::BumpPtrAllocator &arena = graph->arena;
  Clock disputed;
  auto dispute = [&](unsigned lane, unsigned a, unsigned b) {
    disputed = disputed.with(lane, std::max({a, b, disputed[lane]}), arena);
  };
  // A path that has waited for all that it has of a lane sets no limit.
  auto meet = [&](unsigned lane, unsigned ours, unsigned theirs) {
    dispute(lane, ours, theirs);
    bool isLowerComplete =
        ours < theirs ? ours == enqueued[lane] : theirs == other.enqueued[lane];
    return isLowerComplete ? std::max(ours, theirs) : std::min(ours, theirs);
  };
  // One path may wait on the host for what the other waits for on a stream.
  auto withHost = [&](const Timeline &timeline, const Point *point) {
    return graph->join(sluice::getClock(point), timeline.getClock(kHost));
  };
  handles = decltype(handles)::merge(
      handles, other.handles, arena,
      [&](Handle, const Point *ours, const Point *theirs) {
        return graph->addPoint(Point::Work, nullptr, nullptr, nullptr,
                               Clock::merge(withHost(*this, ours),
                                            withHost(other, theirs), arena,
                                            meet));
      });
  enqueued = Clock::merge(enqueued, other.enqueued, arena,
                          [&](unsigned lane, unsigned a, unsigned b) {
                            dispute(lane, a, b);
                            return std::max(a, b);
                          });
  return disputed;
}
