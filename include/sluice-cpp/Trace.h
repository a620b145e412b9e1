//===- Trace.h - Seeing what ran ------------------------------------------===//

#ifndef SLUICE_CPP_TRACE_H
#define SLUICE_CPP_TRACE_H

#include "sluice-c/Trace.h"
#include "sluice-cpp/Status.h"

namespace sluice::api {

/// A running trace. Destroying it stops it; call stop() to hear of a failure.
class Trace {
public:
  static Result<Trace> start(const std::string &path, uint64_t maxBytes = 0) {
    if (int32_t code = sluice_trace_start(path.c_str(), maxBytes))
      return check(code);
    return Trace();
  }

  Trace(Trace &&other) noexcept
      : running(std::exchange(other.running, false)) {}
  ~Trace() { (void)stop(); }

  /// Does nothing after the first time.
  Status stop() {
    return std::exchange(running, false) ? check(sluice_trace_stop())
                                         : Status();
  }

private:
  Trace() = default;

  bool running = true;
};

} // namespace sluice::api

#endif // SLUICE_CPP_TRACE_H
