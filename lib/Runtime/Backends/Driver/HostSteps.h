//===- HostSteps.h - Host code in a stream's order ------------------------===//
//
// A driver may run every stream's callbacks on one thread, and forbids driver
// calls there. So only short steps run on it. A step that may block is handed
// to a thread of the stream's own, while the stream waits at a gate. Without a
// gate, the driver's thread waits for the step.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_HOSTSTEPS_H
#define SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_HOSTSTEPS_H

#include "Backends/Driver/CompletionLog.h"

#include <condition_variable>
#include <functional>
#include <optional>

namespace sluice::runtime::driver {

/// Lives as long as the process. Safe to use from any thread, but the calls
/// that add to it must not overlap, and need the context to be current.
class HostSteps final : StreamCallback {
public:
  using Body = std::function<void()>;

  HostSteps(Context &context, void *stream, CompletionLog &log)
      : context(context), stream(stream), log(log) {}

  /// `body` runs once if these succeed, after the log has been settled.
  Status addShort(SluiceTicket ticket, Body body);
  Status addBlocking(SluiceTicket ticket, Body body);

  /// For work that could be enqueued only in part: once this returns, none of
  /// its short steps runs.
  void withdraw(SluiceTicket ticket);

  /// For a context that will run no more work: waits for the running step, and
  /// then runs the rest as work that has failed.
  void abandon();

private:
  struct Step {
    SluiceTicket ticket;
    CompletionLog::Mark mark;
    Body body;
    /// What a blocking step opens the gate with.
    std::optional<uint32_t> gateValue;
    /// Whether the stream is known to wait for that.
    bool isGated = false;
  };

  /// What is left of a step while it runs.
  struct Running {
    uint64_t ticket;
    bool isGated;
  };

  Status add(Step step);
  void arrive(bool deviceFailed) override;
  /// Waits for the running step, and lets the caller run the next, if any.
  std::optional<Step> begin();
  void end();
  void fail(const Step &step);
  [[noreturn]] void runBlockingSteps();

  Context &context;
  void *const stream;
  CompletionLog &log;

  bool hasThread = false;
  Mapped gate;
  uint32_t lastGateValue = 0;

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Step> waiting;
  std::optional<Step> handedOver;
  std::optional<Running> running;
};

} // namespace sluice::runtime::driver

#endif // SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_HOSTSTEPS_H
