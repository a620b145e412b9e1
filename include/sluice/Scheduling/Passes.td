//===- Passes.td - Placing work on streams, and buffers in memory ---------===//

#ifndef SLUICE_SCHEDULING_PASSES_TD
#define SLUICE_SCHEDULING_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScheduleStreamsPass : Pass<"sluice-schedule-streams", "::mlir::ModuleOp"> {
  let summary = "Spread sequential work over streams";
  let description = [{
    Finds the dependences among the dispatches, launches, copies and fills that
    follow each other on one stream, and moves independent ones to dedicated
    streams. Those fork from the original stream and join it again before
    anything else could notice, and no op changes its place in the block.

    Plain linalg, on memrefs or tensors, is first put on the current stream. A
    function that uses several streams itself is left as written.

    The cost model gives the critical path an urgent stream, and leaves alone
    what would not gain: small work, and on a CPU kernels that fill all cores.
    Without it and without a cap, any two independent ops are on different
    streams, with the fewest waits that allow that.

    See [Scheduling](../scheduling.md).
  }];
  let options = [
    Option<"target", "target", "std::string", [{""}],
           "The target whose costs to use; by default an accelerator that runs "
           "four kernels at once">,
    Option<"maxStreams", "max-streams", "unsigned", "0",
           "The most streams to use, the original one included; 0 is the "
           "target's default, or no cap without the cost model">,
    Option<"costModel", "cost-model", "bool", "true",
           "Spread only what is expected to gain">,
    Option<"cores", "cores", "unsigned", "0",
           "The cores of a CPU target; 0 is the host's, or 8 for a named "
           "architecture">,
    Option<"placedOnly", "placed-only", "bool", "false",
           "Spread only work that the front end put on a stream">,
    Option<"graph", "graph", "std::string", [{""}],
           "Write the schedule as Graphviz to this file, or to standard output "
           "for -">
  ];
  let statistics = [
    Statistic<"numMoved", "moved", "Work that went to another stream">,
    Statistic<"numWaits", "waits", "Waits, with those that fork and join">
  ];
}

def PlanMemoryPass : Pass<"sluice-plan-memory"> {
  let summary = "Pack temporaries into one allocation";
  let description = [{
    Replaces the temporaries of a block with views of an arena. Two of them
    share bytes only if every use of one happens before every use of the other,
    so the pass adds no wait.

    A temporary is a `sluice.alloc` of device memory with a static size, which
    the same block frees, and which only work on streams uses. Everything else
    is left to the runtime's allocator.

    See [Scheduling](../scheduling.md#planning-memory).
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect"
  ];
  let options = [
    Option<"target", "target", "std::string", [{""}],
           "The target to lay the arena out for; by default one that suits all">
  ];
  let statistics = [
    Statistic<"numPlanned", "planned", "Temporaries that went into an arena">,
    Statistic<"numArenaBytes", "arena-bytes", "The size of all arenas">
  ];
}

def DrawSchedulePass : Pass<"sluice-internal-draw-schedule"> {
  let summary = "Write the streams and waits of a program as Graphviz";
  let description = [{
    Draws a lane for each stream of each function, and an arrow for each wait.
    It is what the options `graph` and `schedule-graph` run.
  }];
  let options = [
    Option<"file", "file", "std::string", [{"-"}],
           "The file to write, or - for standard output">
  ];
}

#endif // SLUICE_SCHEDULING_PASSES_TD
