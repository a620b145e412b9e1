// RUN: sluice-opt %s --loop-invariant-code-motion | FileCheck %s

// CHECK-LABEL: func @loop
func.func @loop(%d: !sluice.device, %s: !sluice.stream, %e: !sluice.event,
                %m: memref<index>, %n: index, %ok: i1) {
  // The control: this one is hoisted.
  // CHECK-NEXT: arith.addi
  // CHECK-NEXT: scf.for
  scf.for %i = %n to %n step %n {
    // CHECK-NEXT: sluice.event.create
    %fresh = sluice.event.create
    // CHECK-NEXT: sluice.stream.create
    %next = sluice.stream.create %d
    // CHECK-NEXT: sluice.stream.current
    %current = sluice.stream.current %d
    // CHECK-NEXT: sluice.stream.set
    sluice.stream.set %s
    // CHECK-NEXT: sluice.event.record
    sluice.event.record %e, %s
    // CHECK-NEXT: sluice.stream.wait_event
    sluice.stream.wait_event %s, %e
    // CHECK-NEXT: sluice.stream.wait_stream
    sluice.stream.wait_stream %s, %s
    // CHECK-NEXT: sluice.assert
    sluice.assert %ok, "only if the loop runs"
    // CHECK-NEXT: sluice.dispatch
    // CHECK-NEXT: }
    sluice.dispatch %s {}
    // CHECK-NEXT: sluice.stream.synchronize
    sluice.stream.synchronize %s
    // CHECK-NEXT: memref.load
    %x = memref.load %m[] : memref<index>
    %twice = arith.addi %n, %n : index
  }
  return
}

// CHECK-LABEL: func @poll
// CHECK-NEXT: arith.constant true
// CHECK-NEXT: scf.while
// CHECK-NEXT: sluice.event.query
// CHECK-NEXT: sluice.stream.query
func.func @poll(%s: !sluice.stream, %e: !sluice.event) {
  scf.while : () -> () {
    %done = sluice.event.query %e
    %idle = sluice.stream.query %s
    %both = arith.andi %done, %idle : i1
    %true = arith.constant true
    %again = arith.xori %both, %true : i1
    scf.condition(%again)
  } do {
    scf.yield
  }
  return
}
