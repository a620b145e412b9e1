//===- Scheduler.cpp - Runs simulated streams -----------------------------===//

#include "Scheduler.h"
#include "sluice/Support/BlockedSignals.h"

#include <algorithm>
#include <cfenv>
#include <pthread.h>

using namespace sluice::simulator;

static bool isReached(Milestone milestone) {
  return !milestone.stream || milestone.stream->completed >= milestone.count;
}

Scheduler::Scheduler(int32_t deviceCount, std::optional<uint64_t> seed)
    : enginesInUse(deviceCount) {
  if (seed)
    random.emplace(*seed);
}

//===----------------------------------------------------------------------===//
// Choosing work
//===----------------------------------------------------------------------===//

bool Scheduler::isReady(const Stream &stream) const {
  if (stream.running || stream.pending.empty())
    return false;
  const Command &next = stream.pending.front();
  return isReached(next.awaited) &&
         (next.mayBlock || enginesInUse[stream.device] < kEnginesPerDevice);
}

Stream *Scheduler::pickMostUrgent() const {
  Stream *best = nullptr;
  for (Stream *stream : busy)
    if (isReady(*stream) && (!best || stream->priority < best->priority))
      best = stream;
  return best;
}

bool Scheduler::mayStartDeferredWork() const {
  Clock::time_point now = Clock::now();
  if (std::ranges::max(enginesInUse) > 0)
    return false;
  if (lastPicked && lastPicked->running && now - lastStart < kPatience)
    return false;
  return now - lastHostCall >= kPatience ||
         std::ranges::any_of(
             goals, [](const Milestone *goal) { return !isReached(*goal); });
}

Stream *Scheduler::pickAtRandom() {
  std::vector<Stream *> ready;
  if (mayStartDeferredWork())
    std::ranges::copy_if(busy, std::back_inserter(ready),
                         [&](Stream *stream) { return isReady(*stream); });
  if (ready.empty())
    return nullptr;
  // An even choice at each step would almost never let one stream get far
  // ahead of another, and some races need that.
  constexpr uint64_t kMeanBurst = 8;
  if (!lastPicked || !isReady(*lastPicked) || (*random)() % kMeanBurst == 0)
    lastPicked = ready[(*random)() % ready.size()];
  lastStart = Clock::now();
  return lastPicked;
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

void Scheduler::runNext(Stream &stream, Lock &lock) {
  Command command = std::move(stream.pending.front());
  stream.pending.pop_front();
  int engines = command.mayBlock ? 0 : 1;
  stream.running = true;
  enginesInUse[stream.device] += engines;
  --idleThreads;
  // Without a spare thread, the other streams only have to wait their turn.
  keepSpareThread();
  if (busy.size() > 1)
    workAvailable.notify_one();

  lock.unlock();
  if (command.run)
    command.run();
  // What the command holds is released before it counts as complete.
  command.run = nullptr;
  lock.lock();

  ++idleThreads;
  enginesInUse[stream.device] -= engines;
  stream.running = false;
  ++stream.completed;
  ++total.completed;
  std::erase(busy, &stream);
  if (!stream.pending.empty())
    busy.push_back(&stream);
  progress.notify_all();
}

void Scheduler::work() {
  // A thread inherits the rounding mode of the one that made it.
  std::fesetenv(FE_DFL_ENV);
  for (Lock lock(mutex);;) {
    if (Stream *stream = random ? pickAtRandom() : pickMostUrgent())
      runNext(*stream, lock);
    else if (random && !busy.empty())
      workAvailable.wait_for(lock, kPatience / 4);
    else
      workAvailable.wait(lock);
  }
}

bool Scheduler::keepSpareThread() {
  if (idleThreads > 0)
    return true;
  constexpr size_t kStackBytes = size_t{8} << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  auto body = [](void *self) -> void * {
    static_cast<Scheduler *>(self)->work();
  };
  sluice::BlockedSignals forNewThread;
  if (pthread_t thread; pthread_create(&thread, &attributes, body, this) == 0)
    ++idleThreads;
  pthread_attr_destroy(&attributes);
  return idleThreads > 0;
}

//===----------------------------------------------------------------------===//
// The host's side
//===----------------------------------------------------------------------===//

bool Scheduler::start() {
  Lock lock(mutex);
  return keepSpareThread();
}

void Scheduler::pursue(Milestone goal, Lock &lock, bool mayGiveUp) {
  auto isDone = [&] { return isReached(goal); };
  if (isDone())
    return;
  goals.push_back(&goal);
  workAvailable.notify_one();
  if (mayGiveUp)
    progress.wait_for(lock, kPatience, isDone);
  else
    while (!isDone())
      progress.wait(lock);
  std::erase(goals, &goal);
  lastHostCall = Clock::now();
}

void Scheduler::enqueue(Stream &stream, Command command) {
  Lock lock(mutex);
  if (stream.pending.size() >= kMaxPendingCommands)
    pursue({&stream, stream.completed + 1}, lock, /*mayGiveUp=*/false);
  if (stream.enqueued++ == stream.completed)
    busy.push_back(&stream);
  stream.pending.push_back(std::move(command));
  lastHostCall = Clock::now();
  workAvailable.notify_one();
}

Milestone Scheduler::getTail(const Stream &stream) {
  Lock lock(mutex);
  return {&stream, stream.enqueued};
}

bool Scheduler::query(Milestone milestone) {
  Lock lock(mutex);
  // Each poll buys one command, so that polling makes progress.
  if (random && !isReached(milestone) && pickMostUrgent())
    pursue({&total, total.completed + 1}, lock, /*mayGiveUp=*/true);
  return isReached(milestone);
}

void Scheduler::wait(Milestone milestone) {
  Lock lock(mutex);
  pursue(milestone, lock, /*mayGiveUp=*/false);
}
