// REQUIRES: two-devices
// RUN: sed 's/TYPE/%{device-type}/' %s | sluice-run - %{on-device} --input=4xi32=1,2,3,4 \
// RUN:   | FileCheck %s --match-full-lines

!device = memref<4xi32, #sluice.device_memory>
!pair = memref<2xi32, #sluice.device_memory>
!even = memref<2xi32, strided<[2]>, #sluice.device_memory>

memref.global "private" constant @weights : !device = dense<[10, 20, 30, 40]>

// Each device uses the same kernel and constant, and each needs its own copy.
// CHECK:      4xi32=100,800,2700,6400
// CHECK-NEXT: 2xi32=10,90
func.func @main(%x: memref<4xi32>) -> (memref<4xi32>, memref<2xi32>) {
  %d0 = sluice.device.get "TYPE:0"
  %d1 = sluice.device.get "TYPE:1"
  %s0 = sluice.stream.create %d0
  %s1 = sluice.stream.create %d1
  %weights = memref.get_global @weights : !device

  %a = sluice.alloc %s0 : !device
  sluice.copy %s0, %x to %a : memref<4xi32> to !device
  sluice.dispatch %s0 {
    linalg.mul ins(%a, %weights : !device, !device) outs(%a : !device)
  }

  %b = sluice.alloc %s1 : !device
  %pair = sluice.alloc %s1 : !pair
  %even = memref.subview %a[0] [2] [2] : !device to !even
  sluice.stream.wait_stream %s0, %s1
  sluice.copy %s0, %even to %pair : !even to !pair
  sluice.stream.wait_stream %s1, %s0
  sluice.copy %s1, %a to %b : !device to !device
  sluice.dispatch %s1 {
    linalg.mul ins(%b, %weights : !device, !device) outs(%b : !device)
  }

  %y = memref.alloc() : memref<4xi32>
  %z = memref.alloc() : memref<2xi32>
  sluice.copy %s1, %b to %y : !device to memref<4xi32>
  sluice.copy %s1, %pair to %z : !pair to memref<2xi32>
  sluice.stream.synchronize %s1
  return %y, %z : memref<4xi32>, memref<2xi32>
}
