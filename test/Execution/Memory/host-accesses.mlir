// Host code that reads and writes device memory.
// DEFINE: %{run} = sluice-run %s %{on-device} --entry

!device = memref<4xi32, #sluice.device_memory>

// RUN: %{run} elements --input=2x3xf32=1,2,3,4,5,6 --input=index=2 \
// RUN:   | FileCheck %s --check-prefix=ELEMENTS --match-full-lines
// ELEMENTS:      2x3xf32=1,4,30,16,25,36
// ELEMENTS-NEXT: 2x2xf32=36,30,30,36
// RUN: not %{run} elements --input=2x3xf32=0 --input=index=3 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BOUNDS
func.func @elements(%x: tensor<2x?xf32>, %j: index) -> (tensor<2x?xf32>, tensor<2x2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = arith.constant dense<[10.0, 20.0, 30.0, 40.0]> : tensor<4xf32>
  %squares = arith.mulf %x, %x : tensor<2x?xf32>
  // BOUNDS: host-accesses.mlir:[[@LINE+1]]:8: error: index 3 is out of bounds in dimension 1, whose size is 3
  %a = tensor.extract %squares[%c1, %j] : tensor<2x?xf32>
  %b = tensor.extract %table[%j] : tensor<4xf32>
  %changed = tensor.insert %b into %squares[%c0, %j] : tensor<2x?xf32>
  %gathered = tensor.from_elements %a, %b, %b, %a : tensor<2x2xf32>
  return %changed, %gathered : tensor<2x?xf32>, tensor<2x2xf32>
}

// A store is there for every stream at once.
// RUN: %{run} store --input=4xi32=1,2,3,4 --input=index=2 | FileCheck %s --check-prefix=STORE
// STORE: 4xi32=1,2,9,4
// RUN: not %{run} store --input=4xi32=0 --input=index=-1 2>&1 \
// RUN:   | FileCheck %s --check-prefix=STORE-BOUNDS
func.func @store(%m: !device, %i: index) -> memref<4xi32> {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  %nine = arith.constant 9 : i32
  %result = memref.alloc() : memref<4xi32>
  %current = sluice.stream.current %d
  sluice.stream.synchronize %current
  // STORE-BOUNDS: host-accesses.mlir:[[@LINE+1]]:3: error: index -1 is out of bounds
  memref.store %nine, %m[%i] : !device
  sluice.copy %s, %m to %result : !device to memref<4xi32>
  sluice.stream.synchronize %s
  return %result : memref<4xi32>
}

// RUN: %{run} others --input=4xi32=1,2,3,4 | FileCheck %s --check-prefix=OTHERS --match-full-lines
// OTHERS:      4xi32=11,4,11,4
// OTHERS-NEXT: i32=1
// OTHERS-NEXT: i32=11
func.func @others(%m: !device) -> (!device, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ten = arith.constant 10 : i32
  %old = memref.atomic_rmw addi %ten, %m[%c0] : (i32, !device) -> i32
  %unused = memref.generic_atomic_rmw %m[%c1] : !device {
  ^bb0(%value: i32):
    %twice = arith.addi %value, %value : i32
    memref.atomic_yield %twice : i32
  }
  %pair = vector.load %m[%c0] : !device, vector<2xi32>
  vector.store %pair, %m[%c2] : !device, vector<2xi32>
  %third = affine.load %m[%c1 + 1] : !device
  return %m, %old, %third : !device, i32, i32
}

func.func private @sum_of_squares(%result: memref<f32>) {
  %x = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
  %first = memref.load %result[] : memref<f32>
  %start = tensor.from_elements %first : tensor<f32>
  %dot = linalg.dot ins(%x, %x : tensor<2xf32>, tensor<2xf32>)
      outs(%start : tensor<f32>) -> tensor<f32>
  %value = tensor.extract %dot[] : tensor<f32>
  memref.store %value, %result[] : memref<f32>
  return
}

// The tensors of a host function never leave the host.
// RUN: %{run} host_function --input=f32=1 | FileCheck %s --check-prefix=HOST-FUNCTION
// HOST-FUNCTION: f32=26
func.func @host_function(%result: memref<f32>) -> memref<f32> {
  %d = sluice.device.current
  %s = sluice.stream.create %d
  sluice.host_call %s @sum_of_squares(%result) : (memref<f32>) -> ()
  sluice.stream.synchronize %s
  return %result : memref<f32>
}
