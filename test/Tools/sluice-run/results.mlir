// RUN: sluice-run %s --entry=aliases --input=2x2xi32=1,2,3,4 > %t
// RUN: sluice-run %s --entry=strided --input=2x3xi32=1,2,3,4,5,6 >> %t
// RUN: sluice-run %s --entry=reversed --input=3xi32=1,2,3 >> %t
// RUN: sluice-run %s --entry=written --input=i32=1 --input=i32=2 --input=i32=3 \
// RUN:   --input=i32=4 --input=i32=5 --input=i32=6 --input=i32=7 >> %t
// RUN: FileCheck %s --match-full-lines < %t

!square = tensor<2x2xi32>

// CHECK:      2x2xi32=1,2,3,4
// CHECK-NEXT: 2x2xi32=2,4,6,8
// CHECK-NEXT: 2x2xi32=2,4,6,8
// CHECK-NEXT: 2xi32=8,9
func.func @aliases(%x: !square) -> (!square, !square, !square, tensor<2xi32>) {
  %twice = linalg.add ins(%x, %x : !square, !square) outs(%x : !square) -> !square
  %constant = arith.constant dense<[8, 9]> : tensor<2xi32>
  return %x, %twice, %twice, %constant : !square, !square, !square, tensor<2xi32>
}

!whole = memref<2x3xi32, #sluice.device_memory>
!corner = memref<2x2xi32, strided<[3, 1], offset: 1>, #sluice.device_memory>

// CHECK-NEXT: 2x2xi32=2,3,5,6
func.func @strided(%x: !whole) -> !corner {
  %corner = memref.subview %x[0, 1] [2, 2] [1, 1] : !whole to !corner
  return %corner : !corner
}

// CHECK-NEXT: 3xi32=3,2,1
func.func @reversed(%x: memref<3xi32, strided<[-1], offset: 2>>) -> memref<3xi32> {
  %memory = memref.reinterpret_cast %x to offset: [0], sizes: [3], strides: [1]
      : memref<3xi32, strided<[-1], offset: 2>> to memref<3xi32>
  return %memory : memref<3xi32>
}

!cell = memref<i32>
!onDevice = memref<i32, #sluice.device_memory>

func.func private @second(%a: !cell, %b: !cell) -> !cell { return %b : !cell }

func.func private @add(%from: !cell, %to: !cell) {
  %x = memref.load %from[] : !cell
  %y = memref.load %to[] : !cell
  %sum = arith.addi %x, %y : i32
  memref.store %sum, %to[] : !cell
  return
}

gpu.module @kernels {
  gpu.func @move(%from: !onDevice, %to: !onDevice) kernel {
    %x = memref.load %from[] : !onDevice
    memref.store %x, %to[] : !onDevice
    gpu.return
  }
}

// With no results, the arguments that are written stand in: all but %read and
// %source.
// CHECK-NEXT: i32=3
// CHECK-NEXT: i32=4
// CHECK-NEXT: i32=1
// CHECK-NEXT: i32=6
// CHECK-NEXT: i32=6
// CHECK-NOT:  {{.+}}
func.func @written(%read: !cell, %called: !cell, %carried: !cell, %viewed: !cell,
                   %hosted: !cell, %source: !onDevice, %launched: !onDevice) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %same = call @second(%read, %called) : (!cell, !cell) -> !cell
  call @add(%read, %same) : (!cell, !cell) -> ()

  scf.for %i = %c0 to %c1 step %c1 iter_args(%cell = %carried) -> !cell {
    func.call @add(%read, %cell) : (!cell, !cell) -> ()
    scf.yield %cell : !cell
  }

  %one = memref.load %read[] : !cell
  %row = memref.expand_shape %viewed [] output_shape [1] : !cell into memref<1xi32>
  memref.store %one, %row[%c0] : memref<1xi32>

  %device = sluice.device.current
  %stream = sluice.stream.current %device
  sluice.host_call %stream @add(%read, %hosted) : (!cell, !cell) -> ()
  sluice.launch %stream @kernels::@move blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%source : !onDevice, %launched : !onDevice)
  sluice.stream.synchronize %stream
  return
}
