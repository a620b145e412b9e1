//===- Owner.cpp - What keeps an array's memory ---------------------------===//
//
// Owners are dropped by the threads that use the API, and not by a callback in
// the stream. That would stall a GPU's queue, and could deadlock with a
// framework whose release takes a lock that the enqueuing thread holds.
//
//===----------------------------------------------------------------------===//

#include "CAPI/Owner.h"
#include "StreamState.h"

#include <deque>
#include <map>

using namespace sluice::runtime;

namespace {
struct Kept {
  Ticket ticket;
  Ref<Owner> owner;
};
} // namespace

static std::mutex keptMutex;
/// Whether getKept() has anything, for readers without the lock.
static std::atomic<bool> isKeeping = false;

/// By stream, in order of ticket. No queue is empty.
static std::map<SluiceStream *, std::deque<Kept>> &getKept() {
  static auto *kept = new std::map<SluiceStream *, std::deque<Kept>>;
  return *kept;
}

Ref<Owner> Owner::create(SluiceRelease release, void *context) {
  Ref owner(new Owner);
  owner->release = release;
  owner->context = context;
  return owner;
}

void Owner::dispose() {
  if (release)
    release(context);
  delete this;
}

void sluice::runtime::keepUntilDone(Owner &owner, SluiceStream &stream) {
  if (stream.hasCompleted(stream.getTail().ticket))
    return;
  std::lock_guard lock(keptMutex);
  getKept()[&stream].push_back({stream.getTail().ticket, Ref(&owner)});
  isKeeping = true;
}

void sluice::runtime::dropFinishedOwners() {
  if (!isKeeping)
    return;
  // Declared first, so that they are dropped after the lock.
  std::vector<Ref<Owner>> finished;
  std::lock_guard lock(keptMutex);
  auto &kept = getKept();
  for (auto entry = kept.begin(); entry != kept.end();) {
    auto &[stream, queue] = *entry;
    for (; !queue.empty() && stream->hasCompleted(queue.front().ticket);
         queue.pop_front())
      finished.push_back(std::move(queue.front().owner));
    entry = queue.empty() ? kept.erase(entry) : std::next(entry);
  }
  isKeeping = !kept.empty();
}
