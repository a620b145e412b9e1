//===- Replay.h - What replay has done ------------------------------------===//

#ifndef SLUICE_RUNTIME_REPLAY_H
#define SLUICE_RUNTIME_REPLAY_H

#include "sluice/Runtime/Export.h"

#include <cstdint>

namespace sluice::runtime {

/// Totals for the process.
struct ReplayStatistics {
  /// Graphs that a backend has built.
  uint64_t graphs = 0;
  /// Launches of those graphs.
  uint64_t replays = 0;
  /// Nodes that got new arguments before a launch.
  uint64_t updates = 0;
};

SLUICE_RUNTIME_EXPORT ReplayStatistics getReplayStatistics();

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_REPLAY_H
