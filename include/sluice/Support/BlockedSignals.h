//===- BlockedSignals.h - Keeps signals from new threads ------------------===//

#ifndef SLUICE_SUPPORT_BLOCKEDSIGNALS_H
#define SLUICE_SUPPORT_BLOCKEDSIGNALS_H

#include <csignal>
#include <initializer_list>

namespace sluice {

/// A thread inherits its mask, so one that is started while this lives takes
/// none of the application's signals. Its own crash still reaches the
/// application's handler, and a profiler still sees it.
class BlockedSignals {
public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF})
      sigdelset(&blocked, signal);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  }
  BlockedSignals(const BlockedSignals &) = delete;
  BlockedSignals &operator=(const BlockedSignals &) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }

private:
  sigset_t previous;
};

} // namespace sluice

#endif // SLUICE_SUPPORT_BLOCKEDSIGNALS_H
