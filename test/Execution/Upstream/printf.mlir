// FUSER: on
// REQUIRES: host-kernels
// RUN: sluice-run %s %{on-device} | FileCheck %s --match-full-lines --strict-whitespace

//      CHECK:before
// CHECK-NEXT:thread 0: -2 fe A  1.50 100%
// CHECK-NEXT:thread 1: -2 fe A  1.50 100%
// CHECK-NEXT:( 0, 1 )
// CHECK-NEXT:( 1, 1 )
// CHECK-NEXT:after
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  vector.print str "before\n"
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %small = arith.constant -2 : i8
    %letter = arith.constant 65 : i32
    %half = arith.constant 1.5 : f16
    gpu.printf "thread %lld: %d %x %c %5.2f 100%%\n", %tx, %small, %small, %letter, %half
        : index, i8, i8, i32, f16
    gpu.barrier
    %pair = vector.from_elements %tx, %c1 : vector<2xindex>
    vector.print %pair : vector<2xindex>
    gpu.terminator
  }
  vector.print str "after\n"
  return
}
