//===- Hooks.h - What the runtime tells a trace ---------------------------===//
//
// Without a trace, each of these costs a load and a branch.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_TRACE_HOOKS_H
#define SLUICE_LIB_RUNTIME_TRACE_HOOKS_H

#include "sluice-c/Backend.h"
#include "sluice/Runtime/ABI.h"
#include "sluice/Runtime/Trace.h"

#include <atomic>

namespace sluice::runtime::trace {

inline std::atomic<bool> running = false;
inline bool isOn() { return running.load(std::memory_order_relaxed); }

/// Writes the running trace, if there is one, with a short wait for its work.
void stopAtExit();

/// The calling thread's source location, which may be null, until the end of
/// the scope.
class LocationScope {
public:
  explicit LocationScope(const char *location) : isSet(isOn()) {
    if (isSet) [[unlikely]]
      previous = exchange(location);
  }
  LocationScope(const LocationScope &) = delete;
  LocationScope &operator=(const LocationScope &) = delete;
  ~LocationScope() {
    if (isSet) [[unlikely]]
      exchange(previous);
  }

private:
  static const char *exchange(const char *location);

  const bool isSet;
  const char *previous = nullptr;
};

/// A wait for the record that has this mark, or 0 if it has none.
struct Wait {
  uint64_t mark;
};

/// Times what is added to a stream from now until close(). Both must be within
/// one Submission.
class Bracket {
public:
  template <typename Work>
  Bracket(SluiceStream &stream, const Work &work) {
    if (isOn()) [[unlikely]]
      open(stream, work);
  }
  Bracket(const Bracket &) = delete;
  Bracket &operator=(const Bracket &) = delete;
  ~Bracket() {
    if (state) [[unlikely]]
      end(/*wasEnqueued=*/false);
  }

  /// Returns `enqueued`. Work that could not be enqueued is left out.
  Status close(Status enqueued = {}) {
    if (state) [[unlikely]]
      end(enqueued.ok());
    return enqueued;
  }

  struct State;

private:
  void open(SluiceStream &stream, const SluiceLaunch &launch);
  void open(SluiceStream &stream, const SluiceCopy &copy);
  void open(SluiceStream &stream, const SluiceFill &fill);
  void open(SluiceStream &stream, const SluiceCallback &hostCall);
  void open(SluiceStream &stream, Wait wait);
  void end(bool wasEnqueued);

  State *state = nullptr;
};

/// Call these only if isOn().
///
/// Says that an event is about to be recorded, and returns the record's mark,
/// or 0. The caller must hold the right to add to `stream`.
uint64_t addRecord(SluiceStream &stream);
/// A null `device` stands for the host.
void addMemory(const SluiceDevice *device, size_t bytesInUse,
               size_t bytesReserved);
void addFailure(const Status &failure, const char *location);

} // namespace sluice::runtime::trace

#endif // SLUICE_LIB_RUNTIME_TRACE_HOOKS_H
