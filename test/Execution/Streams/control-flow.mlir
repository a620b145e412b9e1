// DEFINE: %{run} = sluice-run %s %{on-device} --entry

!dev = memref<2xi64, #sluice.device_memory>

// Gives a new buffer that holds the nth Fibonacci number.
func.func private @fibonacci(%s: !sluice.stream, %n: i64) -> !dev {
  %one = arith.constant 1 : i64
  %small = arith.cmpi sle, %n, %one : i64
  %r = scf.if %small -> !dev {
    %buffer = sluice.alloc %s : !dev
    sluice.fill %s, %n to %buffer : !dev
    scf.yield %buffer : !dev
  } else {
    %n1 = arith.subi %n, %one : i64
    %n2 = arith.subi %n1, %one : i64
    %a = func.call @fibonacci(%s, %n1) : (!sluice.stream, i64) -> !dev
    %b = func.call @fibonacci(%s, %n2) : (!sluice.stream, i64) -> !dev
    sluice.dispatch %s {
      linalg.add ins(%a, %b : !dev, !dev) outs(%a : !dev)
    }
    sluice.dealloc %s, %b : !dev
    scf.yield %a : !dev
  }
  return %r : !dev
}

// RUN: %{run} recursion --input=i64=15 | FileCheck %s --check-prefix=RECURSION
// RECURSION: 2xi64=610,610
func.func @recursion(%n: i64) -> memref<2xi64> {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %buffer = call @fibonacci(%s, %n) : (!sluice.stream, i64) -> !dev
  %r = memref.alloc() : memref<2xi64>
  sluice.copy %s, %buffer to %r : !dev to memref<2xi64>
  sluice.stream.synchronize %s
  return %r : memref<2xi64>
}

func.func private @accumulate(%sum: memref<index>, %i: index) {
  %old = memref.load %sum[] : memref<index>
  %new = arith.addi %old, %i : index
  memref.store %new, %sum[] : memref<index>
  return
}

// Two streams take turns. With a frame that grew on each trip, the stack would
// run out long before a million.
// RUN: %{run} turns --input=index=0 --input=index=1000 | FileCheck %s --check-prefix=TURNS
// TURNS: index=499500
// RUN: %if cpu %{ %{run} turns --input=index=0 --input=index=1000000 \
// RUN:   | FileCheck %s --check-prefix=MANY-TURNS %}
// MANY-TURNS: index=499999500000
func.func @turns(%sum: memref<index>, %n: index) -> memref<index> {
  %d = sluice.device.current
  %a = sluice.stream.create %d
  %b = sluice.stream.create %d
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 iter_args(%now = %a, %next = %b)
      -> (!sluice.stream, !sluice.stream) {
    sluice.dispatch %now {
      %old = memref.load %sum[] : memref<index>
      %new = arith.addi %old, %i : index
      memref.store %new, %sum[] : memref<index>
    }
    sluice.stream.wait_stream %next, %now
    scf.yield %next, %now : !sluice.stream, !sluice.stream
  }
  sluice.device.synchronize %d
  return %sum : memref<index>
}

// The sum is (0 + ... + 3) + 2 * (0 + 1 + 2), and then what the switch picks.
// RUN: %{run} regions --input=index=0 --input=index=4294967296 | FileCheck %s --check-prefix=WIDE
// RUN: %{run} regions --input=index=0 --input=index=0 | FileCheck %s --check-prefix=DEFAULT
// WIDE: index=112
// DEFAULT: index=212
func.func @regions(%sum: memref<index>, %key: index) -> memref<index> {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    sluice.host_call %s @accumulate(%sum, %i) : (memref<index>, index) -> ()
  }
  scf.forall (%i, %j) in (2, 3) {
    sluice.host_call %s @accumulate(%sum, %j) : (memref<index>, index) -> ()
  }
  %picked = scf.index_switch %key -> index
  case 4294967296 {
    %c100 = arith.constant 100 : index
    scf.yield %c100 : index
  }
  default {
    %c200 = arith.constant 200 : index
    scf.yield %c200 : index
  }
  sluice.with_stream %s {
    scf.execute_region {
      %e = sluice.event.create
      sluice.host_call %s @accumulate(%sum, %picked) : (memref<index>, index) -> ()
      sluice.event.record %e, %s
      cf.br ^poll
    ^poll:
      %done = sluice.event.query %e
      cf.cond_br %done, ^exit, ^poll
    ^exit:
      scf.yield
    }
  }
  return %sum : memref<index>
}
