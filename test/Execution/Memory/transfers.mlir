// Copies and fills leave the gaps of a view alone, on either side.
// DEFINE: %{run} = sluice-run %s %{on-device} --entry

!host = memref<6xi16>
!device = memref<6xi16, #sluice.device_memory>
!host_odd = memref<3xi16, strided<[2], offset: 1>>
!device_odd = memref<3xi16, strided<[2], offset: 1>, #sluice.device_memory>
!host_tail = memref<3xi16, strided<[1], offset: 3>>
!device_tail = memref<3xi16, strided<[1], offset: 3>, #sluice.device_memory>

// RUN: %{run} copies --input=3xi16=1,2,3 --input=3xi16=4,5,6 --input=3xi16=7,8,9 \
// RUN:   --input=6xi16=0 --input=6xi16=0 --input=6xi16=0 --input=6xi16=0 --input=6xi16=0 \
// RUN:   --input=6xi16=0 --input=6xi16=0 | FileCheck %s --check-prefix=COPIES --match-full-lines
// COPIES:      6xi16=0,1,0,2,0,3
// COPIES-NEXT: 6xi16=0,4,0,5,0,6
// COPIES-NEXT: 6xi16=0,0,0,4,5,6
// COPIES-NEXT: 6xi16=0,7,0,8,0,9
// COPIES-NEXT: 6xi16=0,1,0,2,0,3
// COPIES-NEXT: 6xi16=0,4,0,5,0,6
// COPIES-NEXT: 6xi16=0,0,0,1,2,3
func.func @copies(%x: !host_odd, %y: !device_odd, %z: !host_tail,
                  %h0: !host, %h1: !host, %h2: !host,
                  %d0: !device, %d1: !device, %d2: !device, %d3: !device)
    -> (!host, !host, !host, !device, !device, !device, !device) {
  %d = sluice.device.current
  %s = sluice.stream.current %d
  %0 = memref.subview %h0[1] [3] [2] : !host to !host_odd
  %1 = memref.subview %h1[1] [3] [2] : !host to !host_odd
  %2 = memref.subview %h2[3] [3] [1] : !host to !host_tail
  %3 = memref.subview %d0[1] [3] [2] : !device to !device_odd
  %4 = memref.subview %d1[1] [3] [2] : !device to !device_odd
  %5 = memref.subview %d2[1] [3] [2] : !device to !device_odd
  %6 = memref.subview %d3[3] [3] [1] : !device to !device_tail
  sluice.copy %s, %x to %0 : !host_odd to !host_odd
  sluice.copy %s, %y to %1 : !device_odd to !host_odd
  sluice.copy %s, %y to %2 : !device_odd to !host_tail
  sluice.copy %s, %z to %3 : !host_tail to !device_odd
  sluice.copy %s, %x to %4 : !host_odd to !device_odd
  sluice.copy %s, %y to %5 : !device_odd to !device_odd
  sluice.copy %s, %x to %6 : !host_odd to !device_tail
  sluice.stream.synchronize %s
  return %h0, %h1, %h2, %d0, %d1, %d2, %d3
      : !host, !host, !host, !device, !device, !device, !device
}

// RUN: %{run} fills --input=6xi16=0 --input=6xi16=0 --input=6xi16=0 \
// RUN:   | FileCheck %s --check-prefix=FILLS --match-full-lines
// FILLS:      6xi16=0,-1,0,-1,258,-1
// FILLS-NEXT: 6xi16=0,-1,0,-1,258,-1
// FILLS-NEXT: 6xi16=0,-1,0,-1,258,-1
func.func @fills(%h: !host, %m: !device, %copy: !host) -> (!host, !device, !host) {
  %d = sluice.device.current
  %s = sluice.stream.current %d
  %first = arith.constant 258 : i16
  %second = arith.constant -1 : i16
  %0 = memref.subview %h[3] [3] [1] : !host to !host_tail
  %1 = memref.subview %h[1] [3] [2] : !host to !host_odd
  %2 = memref.subview %m[3] [3] [1] : !device to !device_tail
  %3 = memref.subview %m[1] [3] [2] : !device to !device_odd
  sluice.fill %s, %first to %0 : !host_tail
  sluice.fill %s, %second to %1 : !host_odd
  sluice.fill %s, %first to %2 : !device_tail
  sluice.fill %s, %second to %3 : !device_odd
  sluice.copy %s, %h to %copy : !host to !host
  sluice.stream.synchronize %s
  return %h, %m, %copy : !host, !device, !host
}
