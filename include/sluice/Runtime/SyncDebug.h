//===- SyncDebug.h - Reports of calls that block the host -----------------===//
//
// The mode and the handler belong to the process, and are safe to change from
// any thread.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_RUNTIME_SYNCDEBUG_H
#define SLUICE_RUNTIME_SYNCDEBUG_H

#include "sluice/Runtime/Export.h"
#include "sluice/Support/Status.h"

#include <functional>

namespace sluice::runtime {

/// What synchronizing a stream, an event or a device does besides waiting.
enum class SyncDebugMode : uint8_t {
  Default,
  /// Passes a warning with the source location to the handler.
  Warn,
  /// Fails with the source location, and does not wait.
  Error,
};

/// Wins over SLUICE_SYNC_DEBUG.
SLUICE_RUNTIME_EXPORT void setSyncDebugMode(SyncDebugMode mode);

/// Fails if the mode is left to SLUICE_SYNC_DEBUG and that is not understood.
SLUICE_RUNTIME_EXPORT Result<SyncDebugMode> getSyncDebugMode();

/// Gets "location: warning: text", on the thread that is about to block.
using WarningHandler = std::function<void(std::string_view warning)>;

/// Returns the previous handler. An empty one prints to standard error.
SLUICE_RUNTIME_EXPORT WarningHandler setWarningHandler(WarningHandler handler);

/// While it lives, this thread's waits are not reported. It is for an
/// embedder's own waits, such as the one before it reads a result.
class SLUICE_RUNTIME_EXPORT UnreportedSyncScope {
public:
  [[nodiscard]] UnreportedSyncScope();
  UnreportedSyncScope(const UnreportedSyncScope &) = delete;
  UnreportedSyncScope &operator=(const UnreportedSyncScope &) = delete;
  ~UnreportedSyncScope();
};

} // namespace sluice::runtime

#endif // SLUICE_RUNTIME_SYNCDEBUG_H
