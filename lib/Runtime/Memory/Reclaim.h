//===- Reclaim.h - What happens when memory runs out ----------------------===//

#ifndef SLUICE_LIB_RUNTIME_MEMORY_RECLAIM_H
#define SLUICE_LIB_RUNTIME_MEMORY_RECLAIM_H

#include "Memory/CachingAllocator.h"

#include <functional>

namespace sluice::runtime {

/// Makes an `attempt` that was out of memory again: after the caches have been
/// emptied, and then after the pending blocks of `own` have been waited for.
/// The failure names any `size` that was asked for. Since it waits, a lock
/// belongs inside the attempt.
Status reclaimAndRetry(CachingAllocator &own,
                       const std::function<Status()> &attempt,
                       std::optional<size_t> size);

/// For a call of the backend that may need the memory that the caches hold.
template <typename Attempt>
Status withRoom(CachingAllocator &own, Attempt attempt) {
  Status status = attempt();
  if (status.code() == StatusCode::OutOfMemory) [[unlikely]]
    status = reclaimAndRetry(own, std::ref(attempt), std::nullopt);
  return status;
}

} // namespace sluice::runtime

#endif // SLUICE_LIB_RUNTIME_MEMORY_RECLAIM_H
