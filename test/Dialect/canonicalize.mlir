// RUN: sluice-opt %s --canonicalize | FileCheck %s

// The control: what can neither fail nor change anything goes when unused.
// CHECK-LABEL: func @goes
// CHECK-NEXT: return
func.func @goes(%s: !sluice.stream, %n: index) {
  %d = sluice.device.current
  %current = sluice.stream.current %d
  %count = sluice.device.count
  %priority = sluice.stream.priority %s
  %e = sluice.event.create
  %m = memref.alloc() : memref<4xf32>
  memref.dealloc %m : memref<4xf32>
  %same = arith.cmpi eq, %n, %n : index
  sluice.assert %same, "never"
  return
}

// CHECK-LABEL: func @stays
func.func @stays(%d: !sluice.device, %s: !sluice.stream, %ok: i1, %id: i64) {
  // It moves the pool on.
  // CHECK: sluice.stream.create
  %unused = sluice.stream.create %d
  // These may fail.
  // CHECK-NEXT: sluice.device.get
  %missing = sluice.device.get "cuda:99"
  // CHECK-NEXT: sluice.stream.unpack
  %unpacked = sluice.stream.unpack %id, %id, %id
  // CHECK-NEXT: sluice.stream.query
  %idle = sluice.stream.query %s
  // CHECK-NEXT: sluice.alloc
  // CHECK-NEXT: sluice.dealloc
  %m = sluice.alloc %s : memref<4xf32, #sluice.device_memory>
  sluice.dealloc %s, %m : memref<4xf32, #sluice.device_memory>
  // CHECK-NEXT: sluice.assert %{{.*}}, "sometimes"
  sluice.assert %ok, "sometimes"
  // CHECK-NEXT: sluice.dispatch
  // CHECK-NEXT: sluice.assert %false, "always"
  sluice.dispatch %s {
    %false = arith.constant false
    sluice.assert %false, "always"
  }
  return
}

// CHECK-LABEL: func @order_stays
// CHECK-SAME: (%[[S:.*]]: !sluice.stream, %[[T:.*]]: !sluice.stream,
// CHECK-NEXT: %[[E:.*]] = sluice.event.create
// CHECK-NEXT: %[[STAGING:.*]] = memref.alloc
// CHECK-NEXT: sluice.stream.wait_event %[[T]], %[[E]]
// CHECK-NEXT: sluice.copy %[[S]], %{{.*}} to %[[STAGING]]
// CHECK-NEXT: sluice.event.record %[[E]], %[[S]]
// CHECK-NEXT: sluice.with_stream %[[T]] {
// CHECK-NEXT: sluice.stream.wait_event %[[T]], %[[E]]
// CHECK-NEXT: }
// CHECK-NEXT: sluice.event.synchronize %[[E]]
// CHECK-NEXT: memref.dealloc %[[STAGING]]
func.func @order_stays(%s: !sluice.stream, %t: !sluice.stream, %m: memref<4xf32>) {
  %e = sluice.event.create
  %staging = memref.alloc() : memref<4xf32>
  sluice.stream.wait_event %t, %e
  sluice.copy %s, %m to %staging : memref<4xf32> to memref<4xf32>
  %true = arith.constant true
  scf.if %true {
    sluice.event.record %e, %s
  }
  sluice.with_stream %t {
    sluice.stream.wait_event %t, %e
  }
  sluice.event.synchronize %e
  memref.dealloc %staging : memref<4xf32>
  return
}
