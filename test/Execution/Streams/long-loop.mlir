// Lavapipe silently ends a thread's loops after 65,535 iterations. That must be
// an error, and a driver without the limit must give the answer.

// ONLY-FOR: vulkan
// RUN: sluice-run %s --device=%{device} --input=i32=0 --input=index=1000 | FileCheck %s --check-prefix=SHORT
// RUN: %{python} -c "import subprocess, sys; print('status', subprocess.call(sys.argv[1:]))" \
// RUN:   sluice-run %s --device=%{device} --input=i32=0 --input=index=70000 2>&1 | FileCheck %s --check-prefix=LONG

// SHORT: i32=3000
// LONG: {{i32=210000[[:space:]]+status 0|long-loop.mlir:.*loops more often.*[[:space:]]+status 1}}
!counter = memref<i32, #sluice.device_memory>
func.func @main(%counter: !counter, %trips: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %three = arith.constant 3 : i32
  %device = sluice.device.current
  %stream = sluice.stream.current %device
  sluice.dispatch %stream {
    scf.for %i = %c0 to %trips step %c1 {
      %old = memref.load %counter[] : !counter
      %new = arith.addi %old, %three : i32
      memref.store %new, %counter[] : !counter
    }
  }
  return
}
