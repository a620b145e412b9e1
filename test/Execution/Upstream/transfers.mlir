// Vector transfers in a kernel, past the end, masked and along a column.
// FUSER: on
// RUN: sluice-run %s %{on-device} --input=3x3xi32=1,2,3,4,5,6,7,8,9 --input=3x4xi32=0 --input=3xi32=0 \
// RUN:   | FileCheck %s

// Row t of %columns is column t of %x and the padding, less element t.
// CHECK:      3x4xi32=0,4,7,-1,2,0,8,-1,3,6,0,-1
// CHECK-NEXT: 3xi32=0,7,8
func.func @main(%x: memref<?x?xi32>, %columns: memref<3x4xi32>, %tail: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %padding = arith.constant -1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
    %column = vector.transfer_read %x[%c0, %tx], %padding
        {permutation_map = affine_map<(i, j) -> (i)>} : memref<?x?xi32>, vector<4xi32>
    %lanes = arith.constant dense<[0, 1, 2, 3]> : vector<4xi32>
    %thread = arith.index_cast %tx : index to i32
    %own = vector.broadcast %thread : i32 to vector<4xi32>
    %others = arith.cmpi ne, %lanes, %own : vector<4xi32>
    vector.transfer_write %column, %columns[%tx, %c0], %others {in_bounds = [true]}
        : vector<4xi32>, memref<3x4xi32>
    %isLast = arith.cmpi eq, %tx, %c2 : index
    scf.if %isLast {
      %row = vector.transfer_read %x[%tx, %c0], %padding {in_bounds = [true]}
          : memref<?x?xi32>, vector<3xi32>
      vector.transfer_write %row, %tail[%c1] : vector<3xi32>, memref<?xi32>
    }
    gpu.terminator
  }
  return
}
