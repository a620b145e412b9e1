// RUN: sluice-opt %s --verify-roundtrip | FileCheck %s
// RUN: sluice-opt %s --mlir-print-op-generic | sluice-opt | FileCheck %s
// RUN: sluice-opt %s --emit-bytecode | sluice-opt | FileCheck %s

!dev = memref<?x4xf32, #sluice.device_memory>
#second = #sluice.device<"cuda:1">

// CHECK-LABEL: func @devices
func.func @devices() {
  // CHECK-COUNT-3: sluice.device.get "cuda:1"{{$}}
  %0 = sluice.device.get "cuda:1"
  %1 = sluice.device.get #sluice.device<" CUDA:1 ">
  %2 = sluice.device.get #second : !sluice.device
  // CHECK: sluice.device.get "hip"
  %3 = sluice.device.get "rocm"
  // CHECK: %[[D:.*]] = sluice.device.current
  %d = sluice.device.current : !sluice.device
  // CHECK: sluice.device.set %[[D]]
  sluice.device.set %d
  // CHECK: = sluice.device.exchange %[[D]]
  %4 = sluice.device.exchange %d
  // CHECK: = sluice.device.maybe_exchange %[[D]]
  %5 = sluice.device.maybe_exchange %d
  // CHECK: = sluice.device.count "cuda"{{$}}
  %6 = sluice.device.count "cuda" : index
  // CHECK: = sluice.device.is_available "hip"
  %7 = sluice.device.is_available "hip"
  // The name of a generic op is not a device type.
  // CHECK: = sluice.device.count{{$}}
  %8 = sluice.device.count
  // CHECK-NEXT: sluice.device.init %[[D]]
  "sluice.device.init"(%d) : (!sluice.device) -> ()
  // CHECK: = sluice.device.is "vulkan"{{$}}
  %9 = sluice.device.is "vulkan" : i1
  // CHECK: = sluice.device.is %[[D]], "vulkan"
  %10 = sluice.device.is %d, "vulkan"
  // CHECK: = sluice.device.priority_range %[[D]]
  %least, %most = sluice.device.priority_range %d : i32, i32
  // CHECK: sluice.device.synchronize %[[D]]
  sluice.device.synchronize %d
  return
}

// CHECK-LABEL: func @priorities
// CHECK-SAME: (%[[D:.*]]: !sluice.device, %[[I32:.*]]: i32, %[[INDEX:.*]]: index)
func.func @priorities(%d: !sluice.device, %i32: i32, %index: index) {
  // CHECK: sluice.stream.create %[[D]]{{$}}
  %0 = sluice.stream.create %d : !sluice.stream
  // CHECK-COUNT-2: sluice.stream.create %[[D]] priority(-1){{$}}
  %1 = sluice.stream.create %d priority(-1)
  %2 = sluice.stream.create %d priority(#sluice.priority<-1>)
  // CHECK-COUNT-2: priority(high) dedicated
  %3 = sluice.stream.create %d priority(high) dedicated
  %4 = sluice.stream.create %d dedicated priority(#sluice.priority<high>)
  // CHECK: priority(default)
  %5 = sluice.stream.create %d priority(default)
  // CHECK: priority(0)
  %6 = sluice.stream.create %d priority(0)
  // CHECK: priority(%[[I32]])
  %7 = sluice.stream.create %d priority(%i32)
  // CHECK: priority(%[[INDEX]] : index) {note}
  %8 = sluice.stream.create %d priority(%index : index) {note}
  return
}

// CHECK-LABEL: func @streams
// CHECK-SAME: (%[[D:.*]]: !sluice.device, %[[E:.*]]: !sluice.event, %[[H:.*]]: i64)
func.func @streams(%d: !sluice.device, %e: !sluice.event, %handle: i64) {
  // CHECK: %[[A:.*]] = sluice.stream.default %[[D]]
  %a = sluice.stream.default %d
  // CHECK: %[[B:.*]] = sluice.stream.current %[[D]]{{$}}
  %b = sluice.stream.current %d : (!sluice.device) -> !sluice.stream
  // CHECK: sluice.stream.set %[[A]]
  sluice.stream.set %a
  // CHECK: = sluice.stream.external %[[D]], %[[H]]
  %0 = sluice.stream.external %d, %handle
  // CHECK: %[[PACKED:.*]] = sluice.stream.pack %[[A]]
  // CHECK: = sluice.stream.unpack %[[PACKED]]
  %id, %index, %type = sluice.stream.pack %a
  %1 = sluice.stream.unpack %id, %index, %type
  // CHECK: = sluice.stream.priority %[[A]]
  %2 = sluice.stream.priority %a
  // CHECK: = sluice.stream.query %[[A]]
  %3 = sluice.stream.query %a : i1
  // CHECK: sluice.stream.wait_event %[[A]], %[[E]]
  sluice.stream.wait_event %a, %e
  // CHECK: sluice.stream.wait_stream %[[A]], %[[B]]
  sluice.stream.wait_stream %a, %b
  // CHECK: sluice.stream.synchronize %[[A]]
  sluice.stream.synchronize %a
  return
}

// CHECK-LABEL: func @events
// CHECK-SAME: (%[[S:.*]]: !sluice.stream)
func.func @events(%s: !sluice.stream) {
  // CHECK: %[[A:.*]] = sluice.event.create timing blocking
  %a = sluice.event.create blocking timing
  // CHECK: %[[B:.*]] = sluice.event.create interprocess
  %b = sluice.event.create interprocess : !sluice.event
  // CHECK: sluice.event.record %[[A]], %[[S]]
  sluice.event.record %a, %s
  // CHECK: = sluice.event.query %[[A]]
  %0 = sluice.event.query %a
  // CHECK: sluice.event.synchronize %[[A]]
  sluice.event.synchronize %a
  // CHECK: = sluice.event.elapsed_time %[[A]], %[[B]]
  %1 = sluice.event.elapsed_time %a, %b : f64
  return
}

// CHECK-LABEL: func @scopes
func.func @scopes(%d: !sluice.device, %s: !sluice.stream, %x: f32) {
  // CHECK: sluice.with_device %{{.*}} {
  // CHECK-NEXT: }
  sluice.with_device %d {}
  // CHECK: %{{.*}}:2 = sluice.with_stream %[[S:.*]] -> (f32, !sluice.stream) {
  // CHECK-NEXT: sluice.yield %{{.*}}, %[[S]] : f32, !sluice.stream
  %0:2 = sluice.with_stream %s -> (f32, !sluice.stream) {
    sluice.yield %x, %s : f32, !sluice.stream
  }
  return
}

gpu.module @kernels {
  gpu.func @empty() kernel {
    gpu.return
  }
  gpu.func @check(%ok: i1, %buffer: !dev) kernel {
    sluice.assert %ok, "in a kernel"
    gpu.return
  }
}

func.func private @callback(index)

// CHECK-LABEL: func @work
// CHECK-SAME: (%[[S:.*]]: !sluice.stream, %[[N:.*]]: index, %[[X:.*]]: f32, %[[OK:.*]]: i1, %[[HOST:.*]]: memref
func.func @work(%s: !sluice.stream, %n: index, %x: f32, %ok: i1,
                %host: memref<8x4xf32>) {
  // CHECK: sluice.alloc %[[S]] : memref<4xi8>
  %0 = sluice.alloc %s () : memref<4xi8>
  // CHECK: %[[B:.*]] = sluice.alloc %[[S]] (%[[N]]) : memref<?x4xf32, #sluice.device_memory>
  %b = sluice.alloc %s (%n) : !dev
  // CHECK: sluice.fill %[[S]], %[[X]] to %[[B]] : memref
  sluice.fill %s, %x to %b : !dev
  // CHECK: sluice.copy %[[S]], %[[B]] to %[[HOST]] : memref<{{.*}}> to memref<8x4xf32>
  sluice.copy %s, %b to %host : !dev to memref<8x4xf32>
  // CHECK: sluice.launch %[[S]] @kernels::@empty blocks in ({{.*}}) threads in ({{[^)]*}}){{$}}
  sluice.launch %s @kernels::@empty blocks in (%n, %n, %n)
      threads in (%n, %n, %n) args()
  // CHECK: sluice.launch {{.*}} work(%[[N]]) args(%[[OK]] : i1, %[[B]] : memref
  sluice.launch %s @kernels::@check blocks in (%n, %n, %n)
      threads in (%n, %n, %n) work(%n) args(%ok : i1, %b : !dev)
  // CHECK: sluice.dispatch %[[S]] {
  // CHECK-NEXT: sluice.assert %[[OK]], "{0} is not {1}" (%[[N]], %[[N]])
  sluice.dispatch %s {
    sluice.assert %ok, "{0} is not {1}" (%n, %n)
  }
  // CHECK: sluice.host_call %[[S]] @callback(%[[N]]) : (index) -> ()
  sluice.host_call %s @callback(%n) : (index) -> ()
  // CHECK: sluice.dealloc %[[S]], %[[B]] : memref
  sluice.dealloc %s, %b : !dev
  return
}
