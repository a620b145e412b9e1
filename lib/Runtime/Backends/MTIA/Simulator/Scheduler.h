//===- Scheduler.h - Runs simulated streams -------------------------------===//
//
// Without a seed, work starts as soon as it is ready and its device has an
// engine free, the most urgent first.
//
// With a seed the scheduler is an adversary. Nothing runs until the host waits
// or polls. Then ready commands run one at a time, in a random order, and stop
// as soon as the host has what it asked for. A program that blocks in some
// other way is still correct, so work also goes on once the host has been
// silent, or a host function has been running, for kPatience. Short of that,
// one seed gives a single-threaded program one order.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_MTIA_SIMULATOR_SCHEDULER_H
#define SLUICE_LIB_RUNTIME_BACKENDS_MTIA_SIMULATOR_SCHEDULER_H

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

namespace sluice::simulator {

using Clock = std::chrono::steady_clock;
struct Stream;

/// The moment when `stream` has completed `count` commands.
struct Milestone {
  const Stream *stream = nullptr;
  uint64_t count = 0;
};

struct Command {
  /// May be empty.
  std::function<void()> run = {};
  /// The command starts only after this.
  Milestone awaited = {};
  /// A host function takes no engine, and holds up no other stream.
  bool mayBlock = false;
};

/// Only the scheduler touches what is not constant.
struct Stream {
  Stream(int32_t device, int32_t priority)
      : device(device), priority(priority) {}

  const int32_t device;
  const int32_t priority;
  std::deque<Command> pending;
  uint64_t enqueued = 0;
  uint64_t completed = 0;
  bool running = false;
};

/// Serves all devices, and is safe to use from any thread. Its threads never
/// end, so it must never be destroyed.
class Scheduler {
public:
  static constexpr int kEnginesPerDevice = 4;
  static constexpr size_t kMaxPendingCommands = 65536;
  static constexpr std::chrono::milliseconds kPatience{50};

  Scheduler(int32_t deviceCount, std::optional<uint64_t> seed);

  /// Makes sure that there is a thread to run work.
  [[nodiscard]] bool start();

  /// Blocks while the stream is full.
  void enqueue(Stream &stream, Command command);
  Milestone getTail(const Stream &stream);
  bool query(Milestone milestone);
  void wait(Milestone milestone);

private:
  using Lock = std::unique_lock<std::mutex>;

  bool isReady(const Stream &stream) const;
  bool mayStartDeferredWork() const;
  Stream *pickMostUrgent() const;
  Stream *pickAtRandom();
  void runNext(Stream &stream, Lock &lock);
  [[noreturn]] void work();
  bool keepSpareThread();
  void pursue(Milestone goal, Lock &lock, bool mayGiveUp);

  std::mutex mutex;
  std::condition_variable workAvailable;
  std::condition_variable progress;
  /// The streams with commands left, the longest waiting first.
  std::vector<Stream *> busy;
  std::vector<int> enginesInUse;
  int idleThreads = 0;

  std::optional<std::mt19937_64> random;
  /// What host threads are waiting for.
  std::vector<const Milestone *> goals;
  /// Counts the completed commands of all streams.
  Stream total{0, 0};
  Stream *lastPicked = nullptr;
  Clock::time_point lastStart;
  Clock::time_point lastHostCall;
};

} // namespace sluice::simulator

#endif // SLUICE_LIB_RUNTIME_BACKENDS_MTIA_SIMULATOR_SCHEDULER_H
