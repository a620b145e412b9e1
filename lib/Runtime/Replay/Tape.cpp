//===- Tape.cpp - Work that has been held back ----------------------------===//

#include "Replay/Tape.h"

#include <algorithm>
#include <string_view>

using namespace sluice::runtime;

template <typename Arguments>
static Arguments read(std::span<const uint64_t> words) {
  Arguments arguments;
  std::memcpy(&arguments, words.data(), sizeof(arguments));
  return arguments;
}

SluiceLaunch Work::getLaunch() const {
  return {.kernel = step.kernel,
          .grid = {step.grid[0], step.grid[1], step.grid[2]},
          .block = {step.block[0], step.block[1], step.block[2]},
          .work = step.work,
          .arguments = words.data(),
          .argumentsSize = step.argumentsSize,
          .allocations = allocations.data(),
          .allocationCount = allocations.size()};
}

SluiceCopy Work::getCopy() const {
  auto [source, target] = read<CopyArguments>(words);
  return {.size = sizeof(SluiceCopy),
          .source = source,
          .target = target,
          .bytes = static_cast<size_t>(step.grid[1]),
          .fromDevice = true,
          .toDevice = true};
}

SluiceFill Work::getFill() const {
  auto [target, pattern] = read<FillArguments>(words);
  return {.size = sizeof(SluiceFill),
          .target = target,
          .pattern = pattern,
          .elementSize = static_cast<size_t>(step.grid[0]),
          .count = static_cast<size_t>(step.grid[1])};
}

static std::string_view getShape(const Tape &tape) {
  return {reinterpret_cast<const char *>(tape.steps.data()),
          tape.steps.size() * sizeof(Step)};
}

bool Tape::hasShapeOf(const Tape &other) const {
  return priority == other.priority && getShape(*this) == getShape(other);
}

uint64_t Tape::hashShape() const {
  return std::hash<std::string_view>()(getShape(*this)) + priority;
}

void TapeOrder::clear() {
  lanes.assign(1, {});
  events.clear();
  workCount = 0;
}

const TapeOrder::Clock &TapeOrder::getClock(size_t lane) {
  if (lane >= lanes.size())
    lanes.resize(lane + 1);
  return lanes[lane];
}

void TapeOrder::applySlowly(const Step &step) {
  bool isForLane = step.kind == Step::Kind::WaitLane;
  getClock(std::max<size_t>(step.lane, isForLane ? step.operand : 0));
  if (step.isWork())
    return apply(step);
  if (!isForLane && step.operand >= events.size())
    events.resize(step.operand + 1);

  Clock &own = lanes[step.lane];
  Clock &other = (isForLane ? lanes : events)[step.operand];
  if (step.kind == Step::Kind::Record)
    other = own;
  else
    for (size_t lane = 0; lane < lanes.size(); ++lane)
      own[lane] = std::max(own[lane], other[lane]);
}

bool TapeOrder::isJoined() const {
  for (size_t lane = 1; lane < lanes.size(); ++lane)
    if (lanes[0][lane] != lanes[lane][lane])
      return false;
  return true;
}
