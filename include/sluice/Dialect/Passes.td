//===- Passes.td - Passes within the dialect ------------------------------===//

#ifndef SLUICE_DIALECT_PASSES_TD
#define SLUICE_DIALECT_PASSES_TD

include "mlir/Pass/PassBase.td"

def LegalizePrioritiesPass : Pass<"sluice-legalize-priorities"> {
  let summary = "Clamp stream priorities to what a target has";
  let description = [{
    Replaces each constant priority of a `sluice.stream.create`, attribute or
    operand, with a level in the target's range. A priority outside the range is
    clamped, with a remark. `high` becomes the most urgent level, without one.

    | Target | Range |
    | --- | --- |
    | `cpu`, `cuda`, `mtia` | 0 to -3 |
    | `hip`, `vulkan` | 0 to -1 |

    These are the widest ranges that a device of the target can have. The
    runtime clamps again to the range of the device at hand, and is alone in
    clamping priorities that are computed at run time.
  }];
  let options = [
    Option<"target", "target", "std::string", [{"cpu"}],
           "The target, such as cpu, vulkan, mtia, cuda:sm_90 or hip:gfx90a">
  ];
  let statistics = [
    Statistic<"numClamped", "clamped", "Priorities that were out of range">
  ];
}

#endif // SLUICE_DIALECT_PASSES_TD
