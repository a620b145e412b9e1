// DEFINE: %{run} = sluice-run %s --device=cpu --entry

!cells = memref<?xindex, #sluice.device_memory>
!shared = memref<f32, #gpu.address_space<workgroup>>
!private = memref<f32, #gpu.address_space<private>>
!view = memref<?xi32, strided<[?], offset: ?>>

gpu.module @kernels {
  func.func private @digit(%number: index, %digit: index) -> index {
    %ten = arith.constant 10 : index
    %shifted = arith.muli %number, %ten : index
    %r = arith.addi %shifted, %digit : index
    return %r : index
  }

  // The thread's place in the whole grid, with x varying fastest.
  func.func private @place() -> index {
    %x = gpu.global_id x
    %y = gpu.global_id y
    %z = gpu.global_id z
    %gx = gpu.grid_dim x
    %gy = gpu.grid_dim y
    %bx = gpu.block_dim x
    %by = gpu.block_dim y
    %width = arith.muli %gx, %bx : index
    %height = arith.muli %gy, %by : index
    %i = affine.apply affine_map<(x, y, z)[w, h] -> ((z * h + y) * w + x)>
        (%x, %y, %z)[%width, %height]
    return %i : index
  }

  // Writes the digits: block z, block y, block x, thread y, thread x.
  gpu.func @ids(%cells: !cells) kernel {
    %bz = gpu.block_id z
    %by = gpu.block_id y
    %bx = gpu.block_id x
    %ty = gpu.thread_id y
    %tx = gpu.thread_id x
    %0 = func.call @digit(%bz, %by) : (index, index) -> index
    %1 = func.call @digit(%0, %bx) : (index, index) -> index
    %2 = func.call @digit(%1, %ty) : (index, index) -> index
    %3 = func.call @digit(%2, %tx) : (index, index) -> index
    %i = func.call @place() : () -> index
    memref.store %3, %cells[%i] : !cells
    gpu.return
  }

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

// RUN: %{run} ids --input=index=2 | FileCheck %s --check-prefix=IDS
// IDS: 24xindex=0,1,100,101,1000,1001,1100,1101,2000,2001,2100,2101,
// IDS-SAME: 10000,10001,10100,10101,11000,11001,11100,11101,12000,12001,12100,12101
// IDS-NEXT: 4xindex=0,10,1000,1010
func.func @ids(%two: index) -> (memref<?xindex>, memref<?xindex>) {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c24 = arith.constant 24 : index
  %a = sluice.alloc %s (%c24) : !cells
  %b = sluice.alloc %s (%c4) : !cells
  sluice.launch %s @kernels::@ids blocks in (%two, %c3, %two)
      threads in (%two, %c1, %c1) args(%a : !cells)
  sluice.launch %s @kernels::@ids blocks in (%c1, %two, %c1)
      threads in (%c1, %two, %c1) args(%b : !cells)
  sluice.launch %s @kernels::@ids blocks in (%c0, %two, %c1)
      threads in (%two, %two, %c1) args(%b : !cells)
  %x = memref.alloc(%c24) : memref<?xindex>
  %y = memref.alloc(%c4) : memref<?xindex>
  sluice.copy %s, %a to %x : !cells to memref<?xindex>
  sluice.copy %s, %b to %y : !cells to memref<?xindex>
  sluice.dealloc %s, %a : !cells
  sluice.dealloc %s, %b : !cells
  sluice.stream.synchronize %s
  return %x, %y : memref<?xindex>, memref<?xindex>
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
  // KNOWN: kernels.mlir:[[@LINE+1]]:3: {{.*}}known_block_size along x is 1, but the launch has 2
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
