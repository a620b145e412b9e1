//===- HostThreads.cpp - Threads for callbacks that may block -------------===//

#include "Backends/CPU/HostThreads.h"
#include "Backends/CPU/CPUStream.h"

using namespace sluice;
using namespace sluice::runtime::cpu;

Status HostThreads::addThread() {
  SLUICE_TRY(startThread("sluice-host", [this] { run(); }));
  ++threads;
  ++available;
  return {};
}

Status HostThreads::start() {
  std::lock_guard lock(mutex);
  return threads == 0 ? addThread() : Status();
}

void HostThreads::post(CPUStream &stream) {
  {
    std::lock_guard lock(mutex);
    pending.pushBack(stream);
    // Without a new thread, the callback waits for one that exists.
    if (pending.size() > available)
      (void)addThread();
  }
  posted.notify_one();
}

void HostThreads::run() {
  constexpr Clock::duration kIdleLife = 10s;
  auto hasWork = [&] { return !pending.empty(); };
  std::unique_lock lock(mutex);
  while (true) {
    if (threads == 1)
      posted.wait(lock, [&] { return hasWork() || threads > 1; });
    else if (!posted.wait_for(lock, kIdleLife, hasWork) && threads > 1)
      break;
    CPUStream *stream = pending.popFront();
    if (!stream)
      continue;

    --available;
    lock.unlock();
    stream->runHeadCallback();
    // Before the stream goes on, so that its next callback needs no new thread.
    lock.lock();
    ++available;
    lock.unlock();
    stream->completeHead(/*runner=*/nullptr);
    lock.lock();
  }
  --threads;
  --available;
}
