//===- Block.cpp - Allocations and the work that uses them ----------------===//

#include "Memory/Block.h"
#include "Errors.h"
#include "StreamState.h"

using namespace sluice;
using namespace sluice::runtime;

BlockTable::Shard &BlockTable::getShard(const void *address) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t hash = reinterpret_cast<uintptr_t>(address) * kGoldenRatio;
  return shards[hash >> (64 - kShardBits)];
}

template <typename Visitor>
void BlockTable::forEachAt(const void *address, Visitor visit) {
  Shard &shard = getShard(address);
  std::lock_guard lock(shard.lock);
  auto [first, last] = shard.blocks.equal_range(address);
  for (; first != last; ++first)
    visit(*first->second);
}

static void addUse(Block &block, Point use) {
  for (Point &known : block.uses) {
    if (known.stream == use.stream) {
      known.ticket = std::max(known.ticket, use.ticket);
      return;
    }
  }
  std::erase_if(block.uses, [](Point known) {
    return known.stream->isKnownComplete(known.ticket);
  });
  block.uses.push_back(use);
}

void BlockTable::insert(Block &block) {
  Shard &shard = getShard(block.address);
  std::lock_guard lock(shard.lock);
  shard.blocks.emplace(block.address, &block);
}

void BlockTable::erase(Block &block) {
  Shard &shard = getShard(block.address);
  std::lock_guard lock(shard.lock);
  auto [first, last] = shard.blocks.equal_range(block.address);
  shard.blocks.erase(std::find_if(
      first, last, [&](const auto &entry) { return entry.second == &block; }));
}

void BlockTable::activate(Block &block, const SluiceCall *owner) {
  std::lock_guard lock(getShard(block.address).lock);
  block.live = true;
  block.owner = owner;
}

void BlockTable::deactivate(Block &block, Point lastUse) {
  std::lock_guard lock(getShard(block.address).lock);
  block.live = false;
  block.owner = nullptr;
  if (lastUse.stream)
    addUse(block, lastUse);
}

void BlockTable::disown(Block &block) {
  std::lock_guard lock(getShard(block.address).lock);
  block.owner = nullptr;
}

bool BlockTable::isOwned(const void *address, const SluiceCall &owner) {
  bool owned = false;
  forEachAt(address, [&](Block &block) { owned |= block.owner == &owner; });
  return owned;
}

Result<Block *> BlockTable::findOwned(const void *address,
                                      const SluiceCall &owner) {
  Block *found = nullptr;
  const char *cause = "the address is not the start of a Sluice allocation";
  forEachAt(address, [&](Block &block) {
    if (block.owner == &owner)
      found = &block;
    cause = block.live ? "the allocation belongs to another owner"
                       : "the allocation has already been freed";
  });
  if (!found)
    return invalidArgument(cause);
  return found;
}

BlockTable::Access BlockTable::noteUse(std::span<void *const> addresses,
                                       Point use) {
  Access access = Access::Ready;
  for (const void *address : addresses) {
    bool known = false;
    bool live = false;
    forEachAt(address, [&](Block &block) {
      known = true;
      if (!block.live)
        return;
      live = true;
      addUse(block, use);
      Point ready = block.readyAt;
      if (ready.stream && ready.stream != use.stream &&
          !ready.stream->isKnownComplete(ready.ticket) &&
          !use.stream->isOrderedAfter(ready))
        access = Access::Early;
    });
    if (known && !live)
      return Access::Freed;
  }
  return access;
}

std::vector<Point> BlockTable::getReadyPoints(const void *address) {
  std::vector<Point> points;
  forEachAt(address, [&](Block &block) {
    if (block.live && block.readyAt.stream)
      points.push_back(block.readyAt);
  });
  return points;
}
