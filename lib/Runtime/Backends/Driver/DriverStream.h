//===- DriverStream.h - A CUDA or HIP stream ------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_DRIVERSTREAM_H
#define SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_DRIVERSTREAM_H

#include "Backends/Driver/HostSteps.h"

#include <span>

namespace sluice::runtime::driver {

/// A native stream, and what the backend keeps for it. It lives as long as the
/// process. The runtime keeps the calls that add work from overlapping.
struct DriverStream {
  DriverStream(Context &context, void *native)
      : context(context), native(native), log(context),
        steps(context, native, log) {}

  /// Acts on the driver's answer to a wait for the work up to `mark`.
  Status finishWait(Code code, CompletionLog::Mark mark);

  Status addCallback(SluiceTicket ticket, const SluiceCallback &callback);
  /// Keeps the log short for a stream that nobody waits for. Follows each
  /// addition to it.
  void limitBacklog(SluiceTicket ticket) {
    constexpr CompletionLog::Position kPeriod = 4096;
    if (log.getTail().position % kPeriod == 0) [[unlikely]]
      settleInOrder(ticket);
  }

  Context &context;
  void *const native;
  CompletionLog log;
  HostSteps steps;

  /// Pinned memory, by size. Only this stream's work uses it, and does so in
  /// order, so it needs no tracking.
  std::array<Mapped, 2> staging;
  /// Device memory for copies that overlap themselves, used in the same way.
  void *scratch = nullptr;
  /// A BLAS handle has one workspace, so streams cannot share it. Empty until
  /// first asked for, and null if it could not be created.
  std::optional<void *> blasHandle;

private:
  void settleInOrder(SluiceTicket ticket);
};

struct DriverEvent {
  void *native;
  /// Where it was last recorded; null for an imported event.
  DriverStream *stream = nullptr;
  CompletionLog::Mark mark = {};
};

} // namespace sluice::runtime::driver

#endif // SLUICE_LIB_RUNTIME_BACKENDS_DRIVER_DRIVERSTREAM_H
