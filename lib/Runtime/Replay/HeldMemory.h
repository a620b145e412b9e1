//===- HeldMemory.h - Memory of work that is held back --------------------===//
//
// The allocator knows only of work that has been enqueued. So a block that is
// freed while a tape is recorded goes back to it afterwards. Meanwhile the
// tape's later work reuses it, as it would through the allocator.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_REPLAY_HELDMEMORY_H
#define SLUICE_LIB_RUNTIME_REPLAY_HELDMEMORY_H

#include "Memory/Block.h"
#include "Replay/Tape.h"

namespace sluice::runtime {

class HeldMemory {
public:
  /// Returns memory that `call` owns and the next work of `lane` may use, or
  /// null if there is none. `origin` is the stream of lane 0.
  Block *allocate(SluiceCall &call, SluiceStream &origin, size_t size,
                  const TapeOrder::Clock &lane);
  /// `block` was freed on `lane`, after all that `tape` holds.
  void free(Block &block, size_t lane, const Tape &tape, TapeOrder &order);
  bool isFreed(const void *address) const {
    return std::ranges::any_of(
        freed, [&](const Freed &held) { return held.address == address; });
  }

  /// Returns the freed blocks to the allocator. The tape has been enqueued,
  /// each lane on its stream in `lanes`.
  void release(SluiceCall &call, std::span<SluiceStream *const> lanes);

private:
  struct Freed {
    const void *address;
    Block *block;
    size_t lane;
    /// Its uses are those of this clock, or earlier.
    TapeOrder::Clock uses;
  };

  std::vector<Freed> freed;
  /// What the allocator returned, in order; past `allocationCount`, in earlier
  /// recordings. Asking for the same again keeps a graph's nodes as they are.
  std::vector<const void *> addresses;
  size_t allocationCount = 0;
};

} // namespace sluice::runtime

#endif // SLUICE_LIB_RUNTIME_REPLAY_HELDMEMORY_H
