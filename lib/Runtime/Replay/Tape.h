//===- Tape.h - Work that has been held back ------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_REPLAY_TAPE_H
#define SLUICE_LIB_RUNTIME_REPLAY_TAPE_H

#include "sluice-c/Backend.h"

#include <array>
#include <cstring>
#include <span>
#include <vector>

namespace sluice::runtime {

/// What a call of an entry point was given, less what may differ from one
/// replay to the next: addresses, scalars, and which streams and events.
struct Step {
  enum class Kind : uint8_t { Launch, Copy, Fill, Record, WaitEvent, WaitLane };

  bool isWork() const { return kind <= Kind::Fill; }
  size_t countWords() const { return (argumentsSize + size_t{7}) / 8; }

  Kind kind;
  /// Streams and events are numbered in the order of their first use. Lane 0 is
  /// the stream that the recording began on.
  uint8_t lane = 0;
  int16_t priority = 0;
  /// The event, or the lane that is waited for.
  uint32_t operand = 0;
  uint32_t argumentsSize = 0;
  uint32_t allocationCount = 0;
  const char *location = nullptr;
  const SluiceKernel *kernel = nullptr;
  void *loaded = nullptr;
  /// For a copy or a fill, the grid has the bytes of an element and then the
  /// number of elements.
  std::array<int64_t, 3> grid = {}, block = {};
  int64_t work = 0;
};
static_assert(std::has_unique_object_representations_v<Step>,
              "steps are compared as bytes");

/// The arguments of a step that is no launch.
struct CopyArguments {
  const void *source;
  void *target;
};
struct FillArguments {
  void *target;
  uint64_t pattern;
};

/// A step with its values. It points into a tape.
struct Work {
  SluiceLaunch getLaunch() const;
  SluiceCopy getCopy() const;
  SluiceFill getFill() const;

  const Step &step;
  std::span<const uint64_t> words;
  std::span<void *const> allocations;
};

/// Steps, and their values in the same order.
struct Tape {
  void clear() {
    steps.clear();
    words.clear();
    allocations.clear();
  }
  void append(const Step &step, const void *arguments, void *const *touched) {
    const auto *bytes = static_cast<const std::byte *>(arguments);
    for (size_t done = 0; done < step.argumentsSize; done += 8) {
      uint64_t &word = words.emplace_back();
      if (step.argumentsSize - done >= 8) [[likely]]
        std::memcpy(&word, bytes + done, 8);
      else
        std::memcpy(&word, bytes + done, step.argumentsSize - done);
    }
    for (size_t i = 0; i < step.allocationCount; ++i)
      allocations.push_back(touched[i]);
    // Last, so that running out of memory leaves no step without its values.
    steps.push_back(step);
  }

  /// Whether one graph can stand for both tapes.
  bool hasShapeOf(const Tape &other) const;
  uint64_t hashShape() const;

  /// Calls `visit` with the Work of each step, until it returns false.
  template <typename Visitor>
  void forEach(Visitor visit) const {
    const uint64_t *word = words.data();
    void *const *allocation = allocations.data();
    for (const Step &step : steps) {
      if (!visit(Work{step,
                      {word, step.countWords()},
                      {allocation, step.allocationCount}}))
        return;
      word += step.countWords();
      allocation += step.allocationCount;
    }
  }

  /// That of lane 0, which may have no step.
  int32_t priority = 0;
  std::vector<Step> steps;
  std::vector<uint64_t> words;
  std::vector<void *> allocations;
};

/// Follows a tape's steps, and tells which work is ordered after which. Work is
/// numbered from 1.
class TapeOrder {
public:
  static constexpr size_t kMaxLanes = 32;
  /// For each lane, its last work that comes no later than some point.
  using Clock = std::array<uint32_t, kMaxLanes>;

  TapeOrder() { clear(); }
  void clear();
  void apply(const Step &step) {
    if (step.isWork() && step.lane < lanes.size()) [[likely]]
      lanes[step.lane][step.lane] = ++workCount;
    else
      applySlowly(step);
  }

  /// What the next work of `lane` would come after.
  const Clock &getClock(size_t lane);
  size_t countLanes() const { return lanes.size(); }
  uint32_t countWork() const { return workCount; }
  /// Whether lane 0 has waited for all the work.
  bool isJoined() const;

private:
  void applySlowly(const Step &step);

  std::vector<Clock> lanes;
  std::vector<Clock> events;
  uint32_t workCount = 0;
};

} // namespace sluice::runtime

#endif // SLUICE_LIB_RUNTIME_REPLAY_TAPE_H
