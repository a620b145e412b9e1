// RUN: sluice-opt %s --cse | FileCheck %s

// The control: loads and questions do merge when nothing comes between them.
// CHECK-LABEL: func @merges
// CHECK-NEXT: %[[X:.*]] = memref.load
// CHECK-NEXT: %[[D:.*]] = sluice.device.current
// CHECK-NEXT: return %[[X]], %[[X]], %[[D]], %[[D]]
func.func @merges(%m: memref<f32>) -> (f32, f32, !sluice.device, !sluice.device) {
  %x = memref.load %m[] : memref<f32>
  %d = sluice.device.current
  %y = memref.load %m[] : memref<f32>
  %e = sluice.device.current
  return %x, %y, %d, %e : f32, f32, !sluice.device, !sluice.device
}

func.func private @callback()

// CHECK-LABEL: func @loads_stay
// CHECK-COUNT-11: memref.load
func.func @loads_stay(%m: memref<f32>, %d: !sluice.device, %s: !sluice.stream,
                      %e: !sluice.event, %x: f32) -> vector<11xf32> {
  %0 = memref.load %m[] : memref<f32>
  sluice.stream.synchronize %s
  %1 = memref.load %m[] : memref<f32>
  sluice.event.synchronize %e
  %2 = memref.load %m[] : memref<f32>
  sluice.device.synchronize %d
  %3 = memref.load %m[] : memref<f32>
  %idle = sluice.stream.query %s
  %4 = memref.load %m[] : memref<f32>
  %done = sluice.event.query %e
  %5 = memref.load %m[] : memref<f32>
  sluice.event.record %e, %s
  %6 = memref.load %m[] : memref<f32>
  sluice.stream.wait_event %s, %e
  %7 = memref.load %m[] : memref<f32>
  sluice.fill %s, %x to %m : memref<f32>
  %8 = memref.load %m[] : memref<f32>
  sluice.dispatch %s {}
  %9 = memref.load %m[] : memref<f32>
  sluice.host_call %s @callback()
  %10 = memref.load %m[] : memref<f32>
  %all = vector.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10
      : vector<11xf32>
  return %all : vector<11xf32>
}

// CHECK-LABEL: func @twins_stay
func.func @twins_stay(%d: !sluice.device) -> (i1, i1) {
  // CHECK-COUNT-2: sluice.event.create
  %e = sluice.event.create
  %f = sluice.event.create
  // CHECK-COUNT-2: sluice.stream.create
  %s = sluice.stream.create %d
  %t = sluice.stream.create %d
  // CHECK-COUNT-2: sluice.event.record
  sluice.event.record %e, %s
  sluice.event.record %e, %s
  // CHECK-COUNT-2: sluice.stream.wait_event
  sluice.stream.wait_event %t, %e
  sluice.stream.wait_event %t, %e
  // CHECK-COUNT-2: sluice.stream.wait_stream
  sluice.stream.wait_stream %t, %s
  sluice.stream.wait_stream %t, %s
  // CHECK-COUNT-2: sluice.event.query
  %a = sluice.event.query %f
  %b = sluice.event.query %f
  return %a, %b : i1, i1
}

// CHECK-LABEL: func @current_is_asked_again
// CHECK-COUNT-4: sluice.stream.current
// CHECK-COUNT-3: sluice.device.current
func.func @current_is_asked_again(%d: !sluice.device, %s: !sluice.stream)
    -> (!sluice.stream, !sluice.stream, !sluice.stream, !sluice.stream,
        !sluice.device, !sluice.device, !sluice.device) {
  %0 = sluice.stream.current %d
  sluice.stream.set %s
  %1 = sluice.stream.current %d
  %2 = sluice.with_stream %0 -> !sluice.stream {
    %inner = sluice.stream.current %d
    sluice.yield %inner : !sluice.stream
  }
  %3 = sluice.stream.current %d
  %4 = sluice.device.current
  sluice.device.set %d
  %5 = sluice.device.current
  %previous = sluice.device.maybe_exchange %4
  %6 = sluice.device.current
  return %0, %1, %2, %3, %4, %5, %6
      : !sluice.stream, !sluice.stream, !sluice.stream, !sluice.stream,
        !sluice.device, !sluice.device, !sluice.device
}
