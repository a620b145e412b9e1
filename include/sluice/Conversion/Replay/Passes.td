//===- Passes.td - Choosing what is replayed ------------------------------===//

#ifndef SLUICE_CONVERSION_REPLAY_PASSES_TD
#define SLUICE_CONVERSION_REPLAY_PASSES_TD

include "mlir/Pass/PassBase.td"

def MarkReplayPass : Pass<"sluice-internal-mark-replay", "::mlir::ModuleOp"> {
  let summary = "Mark the fixed sequences of work that the runtime may replay";
  let description = [{
    Finds the longest runs of ops that only enqueue: launches, fills, copies
    within device memory, allocations, and waits among them. A run may hold
    checks, arithmetic, `scf.if`, and `scf.for` with a constant trip count. Any
    other op ends it, and is searched for runs of its own.

    A run belongs to one stream. It may use others, and events, if the function
    creates them for that run alone. It is marked by a wait of its stream for
    itself at each end, which does nothing until the lowering makes it a call of
    `replay_begin` or `replay_end`.

    The pass expects kernels to have been generated. A remark on each function
    with enough work says how much is replayed, or why none is.
  }];
  let options = [
    Option<"minWork", "min-work", "int64_t", "2",
           "The fewest launches, copies and fills that are worth a graph">,
    Option<"needsFork", "needs-fork", "bool", "false",
           "Leave out the sequences that use only one stream">
  ];
  let statistics = [
    Statistic<"numMarked", "marked", "Sequences that were marked">,
    Statistic<"numOrdinary", "ordinary",
              "Functions with enough work and no such sequence">
  ];
  let dependentDialects = ["::sluice::SluiceDialect"];
}

#endif // SLUICE_CONVERSION_REPLAY_PASSES_TD
