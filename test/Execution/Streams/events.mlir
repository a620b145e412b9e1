// DEFINE: %{run} = sluice-run %s %{on-device} --entry

// Holds its stream up until the host opens the gate.
func.func private @await(%gate: memref<i32>) {
  %zero = arith.constant 0 : i32
  scf.while : () -> () {
    %open = memref.atomic_rmw ori %zero, %gate[] : (i32, memref<i32>) -> i32
    %closed = arith.cmpi eq, %open, %zero : i32
    scf.condition(%closed)
  } do {
    scf.yield
  }
  return
}

func.func private @open(%gate: memref<i32>) {
  %one = arith.constant 1 : i32
  %was = memref.atomic_rmw assign %one, %gate[] : (i32, memref<i32>) -> i32
  return
}

memref.global "private" @gate : memref<i32> = dense<0>

// While the producer is held up, the streams that wait for it are too, and one
// that does not is free.
// RUN: %{run} waits | FileCheck %s --check-prefix=WAITS
// WAITS: 5xi1=true,false,false,false,true
// WAITS-NEXT: 2xi32=7,7
func.func @waits() -> (tensor<5xi1>, memref<2xi32>) {
  %d = sluice.device.current
  %producer = sluice.stream.create %d
  %by_event = sluice.stream.create %d
  %by_stream = sluice.stream.create %d
  %free = sluice.stream.create %d
  %e = sluice.event.create blocking
  %unrecorded = sluice.event.query %e
  sluice.stream.wait_event %free, %e

  %gate = memref.get_global @gate : memref<i32>
  %seven = arith.constant 7 : i32
  %data = memref.alloc() : memref<2xi32>
  %copy = memref.alloc() : memref<2xi32>
  sluice.host_call %producer @await(%gate) : (memref<i32>) -> ()
  sluice.fill %producer, %seven to %data : memref<2xi32>
  sluice.event.record %e, %producer
  sluice.stream.wait_event %by_event, %e
  sluice.stream.wait_stream %by_stream, %producer
  sluice.copy %by_event, %data to %copy : memref<2xi32> to memref<2xi32>

  %0 = sluice.event.query %e
  %1 = sluice.stream.query %by_event
  %2 = sluice.stream.query %by_stream
  %3 = sluice.stream.query %free
  call @open(%gate) : (memref<i32>) -> ()
  cf.br ^poll
^poll:
  %idle = sluice.stream.query %by_event
  cf.cond_br %idle, ^done, ^poll
^done:
  %all = tensor.from_elements %unrecorded, %0, %1, %2, %3 : tensor<5xi1>
  return %all, %copy : tensor<5xi1>, memref<2xi32>
}

// The end cannot be reached before the gate opens, which is after the start.
// RUN: %if times-events %{ %{run} timing | FileCheck %s --check-prefix=TIMING %} \
// RUN: %else %{ not %{run} timing 2>&1 | FileCheck %s --check-prefix=UNTIMED %}
// TIMING: i1=true
// UNTIMED: cannot time events
func.func @timing() -> i1 {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %gate = memref.get_global @gate : memref<i32>
  %start = sluice.event.create timing
  %end = sluice.event.create timing
  sluice.event.record %start, %s
  sluice.event.synchronize %start
  sluice.host_call %s @await(%gate) : (memref<i32>) -> ()
  sluice.event.record %end, %s
  call @open(%gate) : (memref<i32>) -> ()
  sluice.event.synchronize %end
  %milliseconds = sluice.event.elapsed_time %start, %end
  %zero = arith.constant 0.0 : f64
  %positive = arith.cmpf ogt, %milliseconds, %zero : f64
  return %positive : i1
}

// RUN: not %{run} not_recorded 2>&1 | FileCheck %s --check-prefix=NOT-RECORDED
func.func @not_recorded() {
  %e = sluice.event.create timing
  // NOT-RECORDED: events.mlir:[[@LINE+1]]:13: {{.*}}not recorded
  %unused = sluice.event.elapsed_time %e, %e
  return
}

// Each trip makes its own stream and event, and gives them up again.
// RUN: %{run} many --input=index=1000 | FileCheck %s --check-prefix=MANY -D#TRIPS=1000
// RUN: %if cpu %{ %{run} many --input=index=100000 \
// RUN:   | FileCheck %s --check-prefix=MANY -D#TRIPS=100000 %}
// MANY: index=[[#TRIPS - 1]]
func.func @many(%trips: index) -> memref<index> {
  %d = sluice.device.current
  %main = sluice.stream.current %d
  %last = memref.alloc() : memref<index>
  affine.for %i = 0 to %trips {
    %s = sluice.stream.create %d dedicated
    %e = sluice.event.create
    sluice.stream.wait_stream %s, %main
    sluice.fill %s, %i to %last : memref<index>
    sluice.event.record %e, %s
    sluice.stream.wait_event %main, %e
  }
  sluice.stream.synchronize %main
  return %last : memref<index>
}
