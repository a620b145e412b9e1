// FUSER: on
// REQUIRES: two-devices
// RUN: sluice-run %s %{on-device} --input=i32=0 | FileCheck %s
// RUN: not sluice-run %s %{on-device} --input=i32=300 2>&1 | FileCheck %s --check-prefix=MISSING

func.func private @show_device() {
  %device = sluice.device.current
  %stream = sluice.stream.current %device
  %id, %index, %type = sluice.stream.pack %stream
  vector.print %index : i64
  return
}

// CHECK:      1
// CHECK-NEXT: 0
// CHECK-NEXT: 2xi32=1,1
func.func @main(%number: i32) -> memref<2xi32> {
  %one = arith.constant 1 : i32
  gpu.set_default_device %one
  call @show_device() : () -> ()
  %buffer = gpu.alloc() : memref<2xi32>
  %host = memref.alloc() : memref<2xi32>
  gpu.memset %buffer, %one : memref<2xi32>, i32
  gpu.memcpy %host, %buffer : memref<2xi32>, memref<2xi32>
  gpu.dealloc %buffer : memref<2xi32>
  // MISSING: devices.mlir:[[@LINE+1]]:3: {{.*}}300
  gpu.set_default_device %number
  call @show_device() : () -> ()
  return %host : memref<2xi32>
}
