//===- FuserGate.h - Whether to fuse for a target -------------------------===//

#ifndef SLUICE_SUPPORT_FUSERGATE_H
#define SLUICE_SUPPORT_FUSERGATE_H

#include "sluice/Support/Target.h"

#include <optional>

namespace sluice {

struct FusionDecision {
  bool enabled = false;
  /// Says which rule decided, as in "fusion is off for hip:gfx90a, by default".
  std::string explanation;
};

/// The first of these that speaks for `target` decides: `setting`,
/// SLUICE_FUSER, PYTORCH_JIT_ENABLE_NVFUSER, and the table of defaults. Fails
/// if it comes to a variable whose value it does not understand. The
/// environment is read at each call.
Result<FusionDecision> decideFusion(const Target &target,
                                    std::optional<bool> setting);

} // namespace sluice

#endif // SLUICE_SUPPORT_FUSERGATE_H
