// Atomics and the heap, which only kernels that are host code have.
// REQUIRES: host-kernels
// DEFINE: %{run} = sluice-run %s %{on-device} --entry

!shared = memref<f32, #gpu.address_space<workgroup>>
!private = memref<f32, #gpu.address_space<private>>
!view = memref<?xi32, strided<[?], offset: ?>>

gpu.module @kernels {
  gpu.func @atomics(%count: memref<i32>, %product: memref<f32>, %sum: memref<f64>)
      workgroup(%shared: !shared) private(%own: !private) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %one = arith.constant 1 : i32
    %minus = arith.constant -1.0 : f32
    memref.store %minus, %own[] : !private
    %0 = memref.load %own[] : !private
    memref.store %0, %shared[] : !shared
    %factor = memref.load %shared[] : !shared
    %1 = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
    %2 = memref.atomic_rmw mulf %factor, %product[] : (f32, memref<f32>) -> f32
    %3 = memref.generic_atomic_rmw %sum[] : memref<f64> {
    ^bb0(%old: f64):
      %half = arith.constant 0.5 : f64
      %new = arith.addf %old, %half : f64
      memref.atomic_yield %new : f64
    }
    gpu.return
  }

  gpu.func @scalars(%flag: i1, %small: i8, %half: f16, %lanes: vector<8xi32>,
                    %view: !view) kernel {
    %i = gpu.block_id x
    %a = arith.extsi %small : i8 to i32
    %b = arith.fptosi %half : f16 to i32
    %c = vector.reduction <add>, %lanes : vector<8xi32> into i32
    %ab = arith.addi %a, %b : i32
    %abc = arith.addi %ab, %c : i32
    %r = arith.select %flag, %abc, %a : i32
    %heap = memref.alloc(%i) : memref<?xi32>
    memref.dealloc %heap : memref<?xi32>
    memref.store %r, %view[%i] : !view
    gpu.return
  }
}

// DEFINE: %{start} = --input=i32=0 --input=f32=3 --input=f64=0
// RUN: %{run} atomics %{start} --input=index=1 | FileCheck %s --check-prefix=ATOMICS
// ATOMICS: i32=100001
// ATOMICS-NEXT: f32=-3
// ATOMICS-NEXT: f64=50000.5
// RUN: not %{run} atomics %{start} --input=index=2 2>&1 | FileCheck %s --check-prefix=KNOWN
func.func @atomics(%count: memref<i32>, %product: memref<f32>, %sum: memref<f64>,
                   %threads: index) -> (i32, f32, f64) {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %c1 = arith.constant 1 : index
  %n = arith.constant 100001 : index
  // KNOWN: host-kernels.mlir:[[@LINE+1]]:3: {{.*}}known_block_size along x is 1, but the launch has 2
  sluice.launch %s @kernels::@atomics blocks in (%n, %c1, %c1)
      threads in (%threads, %c1, %c1)
      args(%count : memref<i32>, %product : memref<f32>, %sum : memref<f64>)
  sluice.stream.synchronize %s
  %0 = memref.load %count[] : memref<i32>
  %1 = memref.load %product[] : memref<f32>
  %2 = memref.load %sum[] : memref<f64>
  return %0, %1, %2 : i32, f32, f64
}

// -5 + 100 + (1 + ... + 8) goes to every third element from the second.
// RUN: %{run} scalars --input=6xi32=0 --input=index=3 | FileCheck %s --check-prefix=SCALARS
// SCALARS: 6xi32=0,131,0,0,131,0
func.func @scalars(%m: memref<6xi32>, %step: index) -> memref<6xi32> {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %flag = arith.constant true
  %small = arith.constant -5 : i8
  %half = arith.constant 100.0 : f16
  %lanes = arith.constant dense<[1, 2, 3, 4, 5, 6, 7, 8]> : vector<8xi32>
  %view = memref.subview %m[%c1] [%c2] [%step] : memref<6xi32> to !view
  sluice.launch %s @kernels::@scalars blocks in (%c2, %c1, %c1)
      threads in (%c1, %c1, %c1) work(%c2)
      args(%flag : i1, %small : i8, %half : f16, %lanes : vector<8xi32>, %view : !view)
  sluice.stream.synchronize %s
  return %m : memref<6xi32>
}
