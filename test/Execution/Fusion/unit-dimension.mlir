// A temporary's shared dimension has size 1, and the one before it is summed.
// RUN: sluice-run %s %{on-device} --input=20x1xf32=2 --input=20x1xf32=3 | FileCheck %s
// CHECK: 1xf32=690

#all = affine_map<(i, j) -> (i, j)>
func.func @main(%x: memref<20x1xf32>, %y: memref<20x?xf32>) -> memref<?xf32> {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %columns = memref.dim %y, %c1 : memref<20x?xf32>
  %shifted = memref.alloc() : memref<20x1xf32>
  %sums = memref.alloc(%columns) : memref<?xf32>
  linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x : memref<20x1xf32>) outs(%shifted : memref<20x1xf32>) {
  ^bb0(%in: f32, %out: f32):
    %row = linalg.index 0 : index
    %whole = arith.index_cast %row : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %sum = arith.addf %in, %real : f32
    linalg.yield %sum : f32
  }
  linalg.fill ins(%zero : f32) outs(%sums : memref<?xf32>)
  linalg.generic {indexing_maps = [#all, #all, affine_map<(i, j) -> (j)>], iterator_types = ["reduction", "parallel"]}
      ins(%shifted, %y : memref<20x1xf32>, memref<20x?xf32>) outs(%sums : memref<?xf32>) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %product = arith.mulf %a, %b : f32
    %sum = arith.addf %product, %out : f32
    linalg.yield %sum : f32
  }
  memref.dealloc %shifted : memref<20x1xf32>
  return %sums : memref<?xf32>
}
