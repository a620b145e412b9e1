// RUN: sluice-opt %s --split-input-file --verify-diagnostics --sluice-internal-flatten-kernels \
// RUN:   --lower-affine --canonicalize | FileCheck %s

// Only the row stride is passed with the elements. The sizes are not used.
// CHECK:      gpu.func @rows(%[[X:.*]]: memref<?xf32, strided<[1], offset: ?>>, %[[STRIDE:.*]]: index) kernel
// CHECK:      %[[SHARED:.*]] = memref.alloca() : memref<32xf32, #gpu.address_space<workgroup>>
// CHECK:      arith.muli %{{.*}}, %[[STRIDE]]
// CHECK:      %[[ELEMENT:.*]] = memref.load %[[X]][%{{[^,]*}}]
// CHECK:      memref.store %[[ELEMENT]], %[[SHARED]][%{{[^,]*}}]
// CHECK:      gpu.barrier
// CHECK:      func @main
// CHECK:      memref.reinterpret_cast
// CHECK:      args(%{{.*}} : memref<?xf32, strided<[1], offset: ?>>, %{{[^,]*}} : index)
!shared = memref<4x8xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @rows(%x: memref<?x?xf32>) workgroup(%shared: !shared) kernel {
    %i = gpu.block_id x
    %j = gpu.thread_id x
    %row = memref.subview %x[%i, 0] [1, 8] [1, 1]
        : memref<?x?xf32> to memref<8xf32, strided<[1], offset: ?>>
    %element = memref.load %row[%j] : memref<8xf32, strided<[1], offset: ?>>
    memref.store %element, %shared[%i, %j] : !shared
    gpu.barrier
    %other = memref.load %shared[%j, %i] : !shared
    memref.store %other, %x[%i, %j] : memref<?x?xf32>
    gpu.return
  }
}
func.func @main(%s: !sluice.stream, %x: memref<?x?xf32>, %n: index) {
  sluice.launch %s @kernels::@rows blocks in (%n, %n, %n) threads in (%n, %n, %n)
      args(%x : memref<?x?xf32>)
  return
}

// -----

gpu.module @kernels {
  gpu.func @either(%which: i1, %a: memref<f32>, %b: memref<f32>, %v: f32) kernel {
    %x = arith.select %which, %a, %b : memref<f32>
    // expected-error @below {{unsupported 'memref.store' in a GPU kernel: its memref is chosen at run time}}
    memref.store %v, %x[] : memref<f32>
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @sized(%n: index) kernel {
    // expected-error @below {{a GPU kernel's own memory must have a static shape}}
    %x = memref.alloca(%n) : memref<?xf32>
    gpu.return
  }
}
