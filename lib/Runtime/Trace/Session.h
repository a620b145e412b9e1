//===- Session.h - One trace, from start to stop --------------------------===//

#ifndef SLUICE_LIB_RUNTIME_TRACE_SESSION_H
#define SLUICE_LIB_RUNTIME_TRACE_SESSION_H

#include "Trace/File.h"
#include "Trace/Timeline.h"

namespace sluice::runtime::trace {

/// Safe to use from any thread.
class Session {
public:
  /// The running trace, or null.
  static std::shared_ptr<Session> getCurrent();

  Session(File file, uint64_t maxBytes)
      : log(maxBytes), file(std::move(file)) {}

  Timeline &getTimeline(SluiceDevice &device);

  /// Waits for the traced work until `deadline`, and writes the file.
  Status finish(Time deadline);
  /// For a forked child, which must not keep its parent's file locked.
  void abandon() { (void)file.close(); }

  const Time origin = now();
  Log log;

private:
  File file;
  std::mutex mutex;
  std::map<SluiceDevice *, Timeline> timelines;
};

/// Writes the events of `session` in the Trace Event Format. Its log and its
/// timelines must be closed.
Status writeEvents(Session &session, const Events &events, File &file);

} // namespace sluice::runtime::trace

#endif // SLUICE_LIB_RUNTIME_TRACE_SESSION_H
