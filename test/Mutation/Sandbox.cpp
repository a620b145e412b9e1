//===- Sandbox.cpp - One trial in a process of its own --------------------===//

#include "Sandbox.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <cstdio>
#include <fstream>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace sluice;
using namespace sluice::mutation;

constexpr int64_t kMaxBytes = 2LL << 30;
constexpr int kPollMilliseconds = 50;
/// How long a child may use no CPU time at all.
constexpr int kMaxIdlePolls = 30'000 / kPollMilliseconds;

static void require(bool succeeded, const char *call) {
  if (!succeeded)
    llvm::reportFatalUsageError(llvm::Twine(call) + ": " + strerror(errno));
}

static int64_t getResidentBytes(pid_t child) {
  int64_t total = 0, resident = 0;
  std::ifstream("/proc/" + std::to_string(child) + "/statm") >> total >>
      resident;
  return resident * getpagesize();
}

static double getCPUSeconds(pid_t child) {
  clockid_t clock;
  timespec time = {};
  if (clock_getcpuclockid(child, &clock) == 0)
    clock_gettime(clock, &time);
  return double(time.tv_sec) + double(time.tv_nsec) * 1e-9;
}

/// Collects what `child` writes to `log` until it ends. Limits are on what it
/// uses and not on the clock, so a busy machine changes nothing.
static void watch(pid_t child, int log, unsigned seconds, Outcome &outcome) {
  double used = 0;
  for (int idlePolls = 0;;) {
    if (pollfd readable = {log, POLLIN, 0};
        poll(&readable, 1, kPollMilliseconds) > 0) {
      char buffer[4096];
      ssize_t size = read(log, buffer, sizeof(buffer));
      if (size <= 0)
        return;
      outcome.log.append(buffer, size);
    }
    double before = std::exchange(used, getCPUSeconds(child));
    idlePolls = used == before ? idlePolls + 1 : 0;
    if (outcome.ending != Outcome::Returned) {
      // It may have been stopped where it cannot print its stack.
      if (idlePolls > kMaxIdlePolls || used > seconds + 10)
        kill(child, SIGKILL);
      continue;
    }
    if (used > seconds)
      outcome.ending = Outcome::OutOfTime;
    else if (getResidentBytes(child) > kMaxBytes)
      outcome.ending = Outcome::OutOfMemory;
    else if (idlePolls > kMaxIdlePolls)
      outcome.ending = Outcome::Blocked;
    if (outcome.ending != Outcome::Returned) {
      // A program may rightly run for ever, so its stack is of no interest.
      bool isRunning = outcome.report->stage == Stage::Running;
      kill(child, isRunning && !idlePolls ? SIGKILL : SIGABRT);
      idlePolls = 0;
    }
  }
}

Outcome mutation::runInChild(llvm::function_ref<void(Report &)> trial,
                             unsigned seconds) {
  static void *shared = mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(shared != MAP_FAILED, "mmap");
  auto *report = new (shared) Report;

  int log[2];
  require(pipe(log) == 0, "pipe");
  pid_t child = fork();
  require(child >= 0, "fork");
  if (child == 0) {
    rlimit noCore = {};
    setrlimit(RLIMIT_CORE, &noCore);
    dup2(log[1], STDERR_FILENO);
    require(std::freopen("/dev/null", "w", stdout), "freopen");
    llvm::sys::PrintStackTraceOnErrorSignal("");
    trial(*report);
    _exit(0);
  }

  close(log[1]);
  Outcome outcome = {.log = {}, .report = report};
  watch(child, log[0], seconds, outcome);
  close(log[0]);
  int status = 0;
  require(waitpid(child, &status, 0) == child, "waitpid");
  if (status != 0 && outcome.ending == Outcome::Returned)
    outcome.ending = Outcome::Died;
  return outcome;
}
