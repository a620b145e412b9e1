// RUN: sluice-opt %s --sluice-internal-check-accesses --canonicalize | FileCheck %s

// CHECK-LABEL: func @load
// CHECK-SAME:  %[[I:[^:]*]]: index
// CHECK:       %[[INSIDE:.*]] = arith.cmpi ult, %[[I]], %c4
// CHECK-NEXT:  sluice.assert %[[INSIDE]], "index {0} is out of bounds in dimension 1, whose size is {1}" (%[[I]], %c4)
// CHECK-NEXT:  memref.load
func.func @load(%x: memref<2x4xf32>, %i: index) -> f32 {
  %c1 = arith.constant 1 : index
  %y = memref.load %x[%c1, %i] : memref<2x4xf32>
  return %y : f32
}

// CHECK-LABEL: func @divide
// CHECK-SAME:  (%[[A:.*]]: i32, %[[B:.*]]: i32)
// CHECK:       sluice.assert %{{.*}}, "'arith.divsi' divides by zero"
// CHECK:       %[[SAFE:.*]] = arith.select %{{.*}}, %c1_i32, %[[B]]
// CHECK:       %[[Q:.*]] = arith.divsi %[[A]], %[[SAFE]]
// CHECK-NEXT:  arith.remsi %[[Q]], %c7_i32
func.func @divide(%a: i32, %b: i32) -> i32 {
  %c7 = arith.constant 7 : i32
  %q = arith.divsi %a, %b : i32
  %r = arith.remsi %q, %c7 : i32
  return %r : i32
}
