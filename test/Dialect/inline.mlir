// RUN: sluice-opt %s --inline | FileCheck %s

func.func private @join(%waiter: !sluice.stream, %other: !sluice.stream) {
  %e = sluice.event.create
  sluice.event.record %e, %other
  sluice.stream.wait_event %waiter, %e
  return
}

// CHECK-LABEL: func @each_call_has_its_own_event
// CHECK-SAME: (%[[S:.*]]: !sluice.stream, %[[T:.*]]: !sluice.stream)
// CHECK-NEXT: %[[A:.*]] = sluice.event.create
// CHECK-NEXT: sluice.event.record %[[A]], %[[T]]
// CHECK-NEXT: sluice.stream.wait_event %[[S]], %[[A]]
// CHECK-NEXT: sluice.with_stream
// CHECK-NEXT: %[[B:.*]] = sluice.event.create
// CHECK-NEXT: sluice.event.record %[[B]], %[[S]]
// CHECK-NEXT: sluice.stream.wait_event %[[T]], %[[B]]
func.func @each_call_has_its_own_event(%s: !sluice.stream, %t: !sluice.stream) {
  call @join(%s, %t) : (!sluice.stream, !sluice.stream) -> ()
  sluice.with_stream %s {
    func.call @join(%t, %s) : (!sluice.stream, !sluice.stream) -> ()
  }
  return
}

func.func private @check(%ok: i1) {
  sluice.assert %ok, "checked"
  return
}

// CHECK-LABEL: func @only_device_code_enters_a_dispatch
// CHECK-NEXT: sluice.dispatch
// CHECK-NEXT: sluice.assert
// CHECK-NEXT: scf.if
// CHECK-NEXT: func.call @join
func.func @only_device_code_enters_a_dispatch(%s: !sluice.stream, %ok: i1) {
  sluice.dispatch %s {
    func.call @check(%ok) : (i1) -> ()
    scf.if %ok {
      func.call @join(%s, %s) : (!sluice.stream, !sluice.stream) -> ()
    }
  }
  return
}

// CHECK-LABEL: func private @callback
func.func private @callback(%ok: i1) {
  sluice.assert %ok, "later"
  return
}

// CHECK-LABEL: func @a_host_call_is_not_a_call
// CHECK-NEXT: sluice.assert
// CHECK-NEXT: sluice.host_call %{{.*}} @callback
// CHECK-NEXT: return
func.func @a_host_call_is_not_a_call(%s: !sluice.stream, %ok: i1) {
  call @callback(%ok) : (i1) -> ()
  sluice.host_call %s @callback(%ok) : (i1) -> ()
  return
}
