//===- ReplaySite.cpp - The graphs of one piece of a program --------------===//

#include "Replay/ReplaySite.h"
#include "Replay/Recorder.h"

using namespace sluice;
using namespace sluice::runtime;

ReplaySite::ReplaySite() = default;

ReplaySite::~ReplaySite() = default;

Recorder &ReplaySite::takeRecorder(const SluiceStream &stream) {
  std::lock_guard lock(recorderLock);
  if (recorders.empty())
    return *new Recorder(*this);
  // A recorder remembers the addresses that suited its stream.
  auto found = std::find_if(
      recorders.begin(), recorders.end() - 1,
      [&](const auto &recorder) { return recorder->getOrigin() == &stream; });
  Recorder &recorder = *found->release();
  recorders.erase(found);
  return recorder;
}

void ReplaySite::giveBack(Recorder &recorder, bool replayed) {
  std::lock_guard lock(recorderLock);
  recorders.emplace_back(&recorder);
  // There is patience for as many shapes as the cache holds. Then recordings
  // grow rarer, so that a site that is never replayed costs next to nothing.
  constexpr uint32_t kMaxDoublings = 8;
  misses =
      replayed ? 0 : std::min<uint32_t>(misses + 1, kMaxGraphs + kMaxDoublings);
  if (misses > kMaxGraphs) {
    uint32_t skipped = 1U << (misses - kMaxGraphs);
    passesToSkip.store(skipped, std::memory_order_relaxed);
    skippedPasses.fetch_add(skipped, std::memory_order_relaxed);
  }
}

// The stream's own graph is the likeliest to have the right values already.
ReplaySite::Entry *ReplaySite::find(const Tape &tape, SluiceStream &stream) {
  for (bool onSameStream : {true, false}) {
    for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
      const Graph &graph = entry->graph;
      if (entry->taken.load(std::memory_order_acquire) || graph.isStale() ||
          (graph.getLastStream() == &stream) != onSameStream ||
          !graph.standsFor(tape, stream.device) ||
          !graph.isAvailable(tape, stream))
        continue;
      entries.splice(entries.begin(), entries, entry);
      return &*entry;
    }
  }
  return nullptr;
}

bool ReplaySite::hasSeenBefore(const Tape &tape) {
  uint64_t hash = tape.hashShape();
  if (std::ranges::find(seen, hash) != seen.end())
    return true;
  seen[seenCount++ % seen.size()] = hash;
  return false;
}

bool ReplaySite::makeRoom() {
  auto isFree = [](const Entry &entry) {
    return !entry.taken.load(std::memory_order_acquire) && entry.graph.isIdle();
  };
  entries.remove_if([&](const Entry &entry) {
    return entry.graph.isStale() && isFree(entry);
  });
  if (entries.size() < kMaxGraphs)
    return true;
  // Building costs more than many replays save, so shapes that take turns must
  // not push each other out.
  constexpr uint64_t kMinIdlePasses = 4 * kMaxGraphs;
  if (countPasses() - entries.back().lastWanted < kMinIdlePasses ||
      !isFree(entries.back()))
    return false;
  entries.pop_back();
  return true;
}

Result<bool> ReplaySite::replay(const Tape &tape, SluiceStream &stream,
                                ProgramState &program) {
  std::unique_lock lock(mutex);
  ++recordedPasses;
  Entry *entry = find(tape, stream);
  bool isNew = !entry;
  if (isNew) {
    if (!hasSeenBefore(tape) || !makeRoom())
      return false;
    entry = &entries.emplace_front(stream.device, tape);
  }
  entry->lastWanted = countPasses();
  entry->taken.store(true, std::memory_order_relaxed);
  lock.unlock();

  // A graph that the backend refused stays, so that it is not asked again.
  Graph &graph = entry->graph;
  if (isNew)
    graph.build();
  Result<bool> launched =
      graph.isBuilt() ? graph.launch(tape, stream, program) : false;
  entry->taken.store(false, std::memory_order_release);
  return launched;
}
