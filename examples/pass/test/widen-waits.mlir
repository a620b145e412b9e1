// RUN: example-opt %s --widen-waits | FileCheck %s
// RUN: example-opt %s --widen-waits | sluice-run - --device=cpu | FileCheck %s --check-prefix=RESULT
// RUN: example-opt %s --widen-waits --sluice-pipeline=target=cpu | FileCheck %s --check-prefix=LOWERED

// CHECK:   %[[DEVICE:.*]] = sluice.device.current
// CHECK:   sluice.device.synchronize %[[DEVICE]]
// CHECK:   sluice.stream.synchronize
// RESULT:  i32=7
// LOWERED: llvm.call @sluice_cpu_device_synchronize
func.func @main() -> i32 {
  %device = sluice.device.current
  %current = sluice.stream.current %device
  %other = sluice.stream.create %device
  sluice.stream.synchronize %current
  sluice.stream.synchronize %other
  %seven = arith.constant 7 : i32
  return %seven : i32
}
