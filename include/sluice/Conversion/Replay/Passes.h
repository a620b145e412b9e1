//===- Passes.h - Choosing what is replayed -------------------------------===//

#ifndef SLUICE_CONVERSION_REPLAY_PASSES_H
#define SLUICE_CONVERSION_REPLAY_PASSES_H

#include "mlir/Pass/Pass.h"

namespace sluice {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "sluice/Conversion/Replay/Passes.h.inc"

/// These mark the `sluice.stream.wait_stream` at each end of a sequence. The
/// first holds the sequence's number in its module.
inline constexpr llvm::StringLiteral kReplayBeginAttr = "sluice.replay_begin";
inline constexpr llvm::StringLiteral kReplayEndAttr = "sluice.replay_end";

} // namespace sluice

#endif // SLUICE_CONVERSION_REPLAY_PASSES_H
