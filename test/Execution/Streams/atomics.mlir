// Atomic updates of 32-bit elements, from 4 blocks of 64 threads.
// RUN: sluice-run %s %{on-device} --input=2xi32=1 --input=2xf32=0.5 | FileCheck %s

!ints = memref<2xi32, #sluice.device_memory>
!floats = memref<2xf32, #sluice.device_memory>

gpu.module @kernels {
  gpu.func @update(%ints: !ints, %floats: !floats) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %id = gpu.global_id x
    %number = arith.index_cast %id : index to i32
    %real = arith.sitofp %number : i32 to f32
    %0 = memref.atomic_rmw addi %number, %ints[%c0] : (i32, !ints) -> i32
    %1 = memref.atomic_rmw maxs %number, %ints[%c1] : (i32, !ints) -> i32
    %2 = memref.atomic_rmw addf %real, %floats[%c0] : (f32, !floats) -> f32
    %3 = memref.generic_atomic_rmw %floats[%c1] : !floats {
    ^bb0(%present: f32):
      %next = arith.subf %present, %real : f32
      memref.atomic_yield %next : f32
    }
    gpu.return
  }
}

// The numbers below 256 add up to 32640.
// CHECK:      2xi32=32641,255
// CHECK-NEXT: 2xf32=32640.5,-32639.5
func.func @main(%ints: !ints, %floats: !floats) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %device = sluice.device.current
  %stream = sluice.stream.current %device
  sluice.launch %stream @kernels::@update blocks in (%c4, %c1, %c1) threads in (%c64, %c1, %c1)
      args(%ints : !ints, %floats : !floats)
  return
}
