//===- Threading.cpp - Starting, parking and spinning threads -------------===//

#include "Backends/CPU/Threading.h"
#include "sluice/Support/Stack.h"

#include <cfenv>
#include <sched.h>

using namespace sluice;
using namespace sluice::runtime;
using namespace sluice::runtime::cpu;

Status cpu::startThread(const char *name, std::function<void()> body) {
  constexpr size_t kStackSize = size_t{8} << 20;
  auto run = [body = std::move(body)] {
    // A thread inherits the floating-point mode of the one that made it.
    std::fesetenv(FE_DFL_ENV);
    body();
  };
  SLUICE_TRY_ASSIGN(pthread_t thread,
                    sluice::startThread(name, kStackSize, std::move(run)));
  pthread_detach(thread);
  return {};
}

bool cpu::hasStackForKernel() {
  // What Kernel.h allows a tile, and some for the frames around it.
  constexpr size_t kNeeded = size_t{512 + 64} << 10;
  std::optional<StackRoom> room = getStackRoom();
  return room && room->left >= kNeeded;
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
