// RUN: sluice-opt %s --convert-sluice-to-cpu -o %t
// RUN: FileCheck %s < %t
// RUN: mlir-translate --mlir-to-llvmir %t | opt -passes=verify -disable-output

// CHECK-LABEL: llvm.func internal @host.checked
// CHECK-SAME: (%[[CALL:.*]]: !llvm.ptr, %[[S:.*]]: !llvm.ptr) -> i32
func.func private @checked(%s: !sluice.stream) {
  // CHECK: %[[WHERE:.*]] = llvm.mlir.addressof @[[$PLACE:[^ ]*]]
  // CHECK: %[[STATUS:.*]] = llvm.call @sluice_cpu_stream_synchronize(%[[CALL]], %[[WHERE]], %[[S]])
  // CHECK: %[[OK:.*]] = llvm.icmp "eq" %[[STATUS]]
  // CHECK: llvm.cond_br %[[OK]] {{.*}}, ^[[FAILED:bb[0-9]+]]{{$}}
  // CHECK: ^[[FAILED]]:
  // CHECK: %[[CODE:.*]] = llvm.call @sluice_cpu_unwind(%[[CALL]],
  // CHECK: llvm.return %[[CODE]]
  sluice.stream.synchronize %s loc("model.py":12:3)
  return
}

// CHECK-LABEL: llvm.func internal @host.devices
func.func private @devices() -> (index, i1, i1, i32) {
  // CHECK: llvm.call @sluice_cpu_device_get
  %d = sluice.device.get "cpu:0"
  // CHECK: llvm.call @sluice_cpu_device_init
  sluice.device.init %d
  // CHECK: llvm.call @sluice_cpu_device_set
  sluice.device.set %d
  // CHECK: llvm.call @sluice_cpu_device_exchange
  %0 = sluice.device.exchange %d
  // CHECK: llvm.call @sluice_cpu_device_maybe_exchange
  %1 = sluice.device.maybe_exchange %d
  // CHECK: llvm.mlir.addressof @[[$HIP:[^ ]*]]
  // CHECK: llvm.call @sluice_cpu_device_count
  %count = sluice.device.count " ROCm"
  // CHECK: llvm.call @sluice_cpu_device_is_available
  %available = sluice.device.is_available
  // CHECK: llvm.call @sluice_cpu_device_current
  // CHECK: llvm.call @sluice_cpu_device_is(
  %is = sluice.device.is "cpu"
  // CHECK: llvm.call @sluice_cpu_device_priority_range
  %least, %most = sluice.device.priority_range %d
  // CHECK: llvm.call @sluice_cpu_device_synchronize
  sluice.device.synchronize %d
  return %count, %available, %is, %most : index, i1, i1, i32
}

// CHECK-LABEL: llvm.func internal @host.flags
func.func private @flags(%d: !sluice.device, %narrow: i8, %wide: i128)
    -> (!sluice.stream, !sluice.event) {
  // CHECK: %[[PRIORITY:.*]] = llvm.mlir.constant(-2 : i64)
  // CHECK: %[[DEDICATED:.*]] = llvm.mlir.constant(1 : i64)
  // CHECK: llvm.call @sluice_cpu_stream_create({{.*}}, %[[PRIORITY]], %[[DEDICATED]],
  %s = sluice.stream.create %d priority(-2) dedicated
  // CHECK: %[[SIGNED:.*]] = llvm.sext %{{.*}} : i8 to i64
  // CHECK: llvm.call @sluice_cpu_stream_create({{.*}}, %[[SIGNED]],
  %0 = sluice.stream.create %d priority(%narrow : i8)
  // CHECK: llvm.intr.smax
  // CHECK: llvm.intr.smin
  // CHECK: llvm.trunc %{{.*}} : i128 to i64
  %1 = sluice.stream.create %d priority(%wide : i128)
  // CHECK: %[[FLAGS:.*]] = llvm.mlir.constant(3 : i64)
  // CHECK: llvm.call @sluice_cpu_event_create({{.*}}, %[[FLAGS]],
  %e = sluice.event.create timing blocking
  return %s, %e : !sluice.stream, !sluice.event
}

// CHECK-LABEL: llvm.func internal @host.scopes
func.func private @scopes(%d: !sluice.device, %s: !sluice.stream, %c: i1) {
  // CHECK: llvm.call @sluice_cpu_scope_enter_device
  // CHECK: llvm.call @sluice_cpu_scope_enter_stream
  // CHECK: llvm.call @sluice_cpu_stream_query
  // CHECK-COUNT-2: llvm.call @sluice_cpu_scope_exit
  sluice.with_device %d {
    sluice.with_stream %s {
      scf.if %c {
        %0 = sluice.stream.query %s
      }
    }
  }
  return
}

// CHECK: llvm.mlir.global {{.*}} @[[$PLACE]]("model.py:12:3\00")
// CHECK: llvm.mlir.global {{.*}} @[[$HIP]]("hip\00")
