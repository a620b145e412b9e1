//===- Threading.cpp - Starting, parking and spinning threads -------------===//

#include "Backends/CPU/Threading.h"
#include "Errors.h"

#include <cfenv>
#include <csignal>
#include <pthread.h>
#include <sched.h>
#include <system_error>

using namespace sluice;
using namespace sluice::runtime;
using namespace sluice::runtime::cpu;

Status cpu::startThread(const char *name, std::function<void()> body) {
  constexpr size_t kStackSize = size_t{8} << 20;
  struct Start {
    const char *name;
    std::function<void()> body;
  };
  auto run = [](void *argument) -> void * {
    std::unique_ptr<Start> start(static_cast<Start *>(argument));
    pthread_setname_np(pthread_self(), start->name);
    // A thread inherits the floating-point mode of the one that made it.
    std::fesetenv(FE_DFL_ENV);
    start->body();
    return nullptr;
  };

  auto *start = new Start{name, std::move(body)};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackSize);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

  // A thread inherits its mask. A kernel's own crash must still reach the
  // application's handler.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF})
    sigdelset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);

  pthread_t thread;
  int error = pthread_create(&thread, &attributes, run, start);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (error == 0)
    return {};
  delete start;
  return makeError(StatusCode::Unavailable, "cannot start a thread: ",
                   std::generic_category().message(error));
}

namespace {
struct StackBounds {
  bool known = false;
  uintptr_t low = 0;
  uintptr_t high = 0;
};
} // namespace

static StackBounds findStackBounds() {
  pthread_attr_t attributes;
  void *low = nullptr;
  size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
  }
  auto address = reinterpret_cast<uintptr_t>(low);
  return {true, address, address + size};
}

bool cpu::hasStackForKernel() {
  // What Kernel.h allows a tile, and some for the frames around it.
  constexpr size_t kNeeded = size_t{512 + 64} << 10;
  static constinit thread_local StackBounds bounds;
  if (!bounds.known) [[unlikely]]
    bounds = findStackBounds();
  auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return frame >= bounds.low + kNeeded && frame < bounds.high;
}

int cpu::getCurrentCore() { return sched_getcpu(); }

void cpu::leaveCore(int core) {
  cpu_set_t allowed;
  if (core < 0 || core >= CPU_SETSIZE || core != getCurrentCore() ||
      sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}

int Parker::park() {
  std::unique_lock lock(mutex);
  woken.wait(lock, [&] { return permit; });
  permit = false;
  return wakersCore;
}

void Parker::parkUntil(Clock::time_point deadline) {
  std::unique_lock lock(mutex);
  woken.wait_until(lock, deadline, [&] { return permit; });
  permit = false;
}

void Parker::unpark() {
  {
    std::lock_guard lock(mutex);
    permit = true;
    wakersCore = getCurrentCore();
  }
  woken.notify_one();
}
