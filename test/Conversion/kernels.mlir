// RUN: sluice-opt %s --convert-sluice-to-cpu -o %t
// RUN: FileCheck %s --implicit-check-not=gpu. < %t
// RUN: mlir-translate --mlir-to-llvmir %t | opt -passes=verify -disable-output

!dev = memref<?x4xf32, #sluice.device_memory>
!shared = memref<8xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // With one thread a block and one axis, there is no loop and no division.
  // CHECK-LABEL: llvm.func internal @tile.device.0.plain
  // CHECK-NOT: llvm.{{br|udiv|urem}}
  // CHECK: llvm.call @device.0.plain({{.*}}) {always_inline}
  // CHECK: llvm.mlir.global internal constant @kernel.device.0.plain
  // CHECK-LABEL: llvm.func internal @device.0.plain
  // CHECK-SAME: (%[[FAULT:[^:]*]]:
  // CHECK-NOT: llvm.call
  // CHECK: llvm.store %{{.*}}, %[[FAULT]]
  // CHECK-NOT: llvm.call
  // CHECK: llvm.return
  gpu.func @plain(%ok: i1, %m: !dev) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %i = gpu.block_id x
    sluice.assert %ok, "block {0}" (%i)
    gpu.return
  }

  // CHECK-LABEL: llvm.func internal @tile.device.0.threads
  // CHECK: llvm.alloca %{{.*}} x f32
  // CHECK: llvm.urem
  // CHECK: llvm.icmp "slt"
  // CHECK: llvm.call @device.0.threads
  // CHECK-LABEL: llvm.func internal @device.0.threads
  // CHECK: llvm.call @malloc
  // CHECK: llvm.call @device.0.helper
  // CHECK: llvm.atomicrmw fadd
  // CHECK: llvm.cmpxchg
  // CHECK: llvm.call @free
  gpu.func @threads(%sum: memref<f32>) workgroup(%shared: !shared) kernel {
    %i = gpu.thread_id x
    %x = memref.load %shared[%i] : !shared
    %heap = memref.alloc(%i) : memref<?xindex>
    func.call @helper(%heap) : (memref<?xindex>) -> ()
    %0 = memref.atomic_rmw addf %x, %sum[] : (f32, memref<f32>) -> f32
    %1 = memref.atomic_rmw mulf %x, %sum[] : (f32, memref<f32>) -> f32
    memref.dealloc %heap : memref<?xindex>
    gpu.return
  }

  func.func @helper(%m: memref<?xindex>) {
    %i = gpu.global_id y
    memref.store %i, %m[%i] : memref<?xindex>
    return
  }
}

// CHECK-LABEL: llvm.func internal @host.launch
func.func private @launch(%s: !sluice.stream, %n: index, %ok: i1, %m: !dev,
                          %sum: memref<f32>) {
  %c1 = arith.constant 1 : index
  // CHECK-COUNT-2: llvm.call @launch.kernel.device.0.plain
  sluice.launch %s @kernels::@plain blocks in (%n, %c1, %c1)
      threads in (%c1, %c1, %c1) args(%ok : i1, %m : !dev)
  sluice.launch %s @kernels::@plain blocks in (%c1, %c1, %c1)
      threads in (%c1, %c1, %c1) args(%ok : i1, %m : !dev)
  // CHECK: llvm.call @launch.kernel.device.0.threads
  sluice.launch %s @kernels::@threads blocks in (%n, %n, %c1)
      threads in (%n, %c1, %c1) args(%sum : memref<f32>)
  // CHECK: %[[THUNK:.*]] = llvm.mlir.addressof @thunk.host.callback
  // CHECK: llvm.call @sluice_cpu_host_call({{.*}}, %[[THUNK]],
  sluice.host_call %s @callback(%n) : (index) -> ()
  return
}

// CHECK-LABEL: llvm.func internal @thunk.host.callback
// CHECK-SAME: (%[[CALL:.*]]: !llvm.ptr, %[[ARGUMENTS:.*]]: !llvm.ptr)
// CHECK: %[[N:.*]] = llvm.load %[[ARGUMENTS]]
// CHECK: llvm.call @host.callback(%[[CALL]], %[[N]])
func.func private @callback(%n: index) {
  return
}

// The arguments are %ok, the pointer and dynamic size of %m, and the grid's x.
// CHECK-LABEL: llvm.func internal @launch.kernel.device.0.plain
// CHECK-SAME: no_inline
// CHECK: %[[LAUNCH:.*]] = llvm.alloca
// CHECK: llvm.mlir.constant(32 : i64)
// CHECK: %[[KERNEL:.*]] = llvm.mlir.addressof @kernel.device.0.plain
// CHECK: llvm.store %[[KERNEL]], %[[LAUNCH]]
// CHECK: llvm.call @sluice_cpu_launch({{.*}}, %[[LAUNCH]])
