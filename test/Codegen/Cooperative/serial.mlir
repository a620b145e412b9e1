// RUN: sluice-opt %s --sluice-internal-lower-cooperation=serial --cse --canonicalize | FileCheck %s

!shared = memref<8xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // The loaded value crosses the barrier in an array, and the index is computed again.
  // CHECK-LABEL: gpu.func @phases
  // CHECK-SAME: sluice.whole_block
  // CHECK:      %[[SPILL:.*]] = memref.alloca() {{.*}} : memref<8xf32>
  // CHECK-NOT:  memref.alloca
  // CHECK:      scf.for %[[T:.*]] = %c0 to %c8
  // CHECK:        %[[X:.*]] = memref.load %arg0
  // CHECK-NEXT:   memref.store %[[X]], %[[SPILL]][%[[T]]]
  // CHECK:      scf.for %[[T:.*]] = %c0 to %c8
  // CHECK-DAG:    arith.subi %c7, %[[T]]
  // CHECK-DAG:    memref.load %[[SPILL]][%[[T]]]
  gpu.func @phases(%m: memref<8xf32>) workgroup(%shared: !shared) kernel {
    %t = gpu.thread_id x
    %c7 = arith.constant 7 : index
    %mirror = arith.subi %c7, %t : index
    %x = memref.load %m[%mirror] : memref<8xf32>
    memref.store %x, %shared[%t] : !shared
    gpu.barrier
    %y = memref.load %shared[%mirror] : !shared
    %sum = arith.addf %x, %y : f32
    memref.store %sum, %m[%t] : memref<8xf32>
    gpu.return
  }

  // A loop that all threads share stays outside the loops over them, with no mask.
  // CHECK-LABEL: gpu.func @uniform
  // CHECK:      scf.for %{{.*}} = %c0 to %[[N:.*]] step
  // CHECK-NEXT:   scf.for %[[T:.*]] = %c0 to %c8
  // CHECK-NEXT:     memref.load %arg0[%[[T]]]
  // CHECK-NOT:  scf.if
  // CHECK:      gpu.return
  gpu.func @uniform(%m: memref<8xf32>) workgroup(%shared: !shared) kernel {
    %t = gpu.thread_id x
    %n = gpu.block_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %i = %c0 to %n step %c1 {
      %x = memref.load %m[%t] : memref<8xf32>
      memref.store %x, %shared[%t] : !shared
      gpu.barrier
    }
    gpu.return
  }

  // CHECK-LABEL: gpu.func @large
  // CHECK:      %[[ALL:.*]] = memref.alloc() {{.*}} : memref<262144xi8>
  // CHECK:      memref.view %[[ALL]]
  // CHECK:      memref.dealloc %[[ALL]]
  gpu.func @large(%m: memref<8xf32>) private(%own: memref<8192xf32>) kernel {
    %t = gpu.thread_id x
    %x = memref.load %m[%t] : memref<8xf32>
    memref.store %x, %own[%t] : memref<8192xf32>
    gpu.barrier
    %y = memref.load %own[%t] : memref<8192xf32>
    memref.store %y, %m[%t] : memref<8xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @alone
  // CHECK-NOT:  sluice.whole_block
  // CHECK-NEXT: gpu.thread_id
  gpu.func @alone(%m: memref<8xindex>) kernel {
    %t = gpu.thread_id x
    memref.store %t, %m[%t] : memref<8xindex>
    gpu.return
  }
}

func.func @main(%s: !sluice.stream, %m: memref<8xf32>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  sluice.launch %s @kernels::@phases blocks in (%c8, %c1, %c1) threads in (%c8, %c1, %c1)
      args(%m : memref<8xf32>)
  sluice.launch %s @kernels::@uniform blocks in (%c8, %c1, %c1) threads in (%c8, %c1, %c1)
      args(%m : memref<8xf32>)
  sluice.launch %s @kernels::@large blocks in (%c8, %c1, %c1) threads in (%c8, %c1, %c1)
      args(%m : memref<8xf32>)
  return
}
