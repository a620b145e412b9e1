// Sizes that come at run time are errors where arithmetic on them would wrap.

// DEFINE: %{fail} = not sluice-run %s --device=cpu --entry
// DEFINE: %{two32} = --input=index=4294967296
// DEFINE: %{two62} = --input=index=4611686018427387904
// DEFINE: %{most} = --input=index=9223372036854775807
// DEFINE: %{least} = --input=index=-9223372036854775808

// NEGATIVE: computed-sizes.mlir:{{.*}} has the negative size -1 in dimension
// LIMIT: computed-sizes.mlir:{{.*}} overflows the limit of 281474976710656 elements
// BOUNDS: computed-sizes.mlir:{{.*}} is out of bounds

// RUN: %{fail} empty %{two32} %{two32} 2>&1 | FileCheck %s --check-prefix=LIMIT
// RUN: %{fail} empty --input=index=2 --input=index=-1 2>&1 | FileCheck %s --check-prefix=NEGATIVE
// RUN: sluice-run %s --device=cpu --entry empty %{two32} --input=index=65536 | FileCheck %s --check-prefix=FITS
// FITS: index=281474976710656
func.func @empty(%a: index, %b: index) -> index {
  %zero = arith.constant 0 : index
  %empty = tensor.empty(%a, %b) : tensor<?x?xi8>
  %flat = tensor.collapse_shape %empty [[0, 1]] : tensor<?x?xi8> into tensor<?xi8>
  %size = tensor.dim %flat, %zero : tensor<?xi8>
  return %size : index
}

// RUN: %{fail} concat --input=index=281474976710656 2>&1 | FileCheck %s --check-prefix=LIMIT
func.func @concat(%n: index) -> tensor<?x0xi8> {
  %empty = tensor.empty(%n) : tensor<?x0xi8>
  %both = tensor.concat dim(0) %empty, %empty : (tensor<?x0xi8>, tensor<?x0xi8>) -> tensor<?x0xi8>
  return %both : tensor<?x0xi8>
}

// RUN: %{fail} pad --input=4xf32=1 %{most} %{most} 2>&1 | FileCheck %s --check-prefix=LIMIT
func.func @pad(%x: tensor<?xf32>, %low: index, %high: index) -> tensor<?xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[%low] high[%high] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %padded : tensor<?xf32>
}

// RUN: %{fail} expand --input=0xf32= --input=index=-1 --input=index=4 2>&1 | FileCheck %s --check-prefix=NEGATIVE
// RUN: %{fail} expand --input=0xf32= %{two32} %{two32} 2>&1 | FileCheck %s --check-prefix=EXPAND
// EXPAND: expands dimension 0 of size 0 to
func.func @expand(%x: tensor<?xf32>, %a: index, %b: index) -> tensor<?x?xf32> {
  %y = tensor.expand_shape %x [[0, 1]] output_shape [%a, %b] : tensor<?xf32> into tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// RUN: %{fail} reshape --input=0xf32= --input=2xindex=-1,4 2>&1 | FileCheck %s --check-prefix=NEGATIVE
func.func @reshape(%x: tensor<?xf32>, %shape: tensor<2xindex>) -> tensor<?x?xf32> {
  %y = tensor.reshape %x(%shape) : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// RUN: %{fail} view --input=16xi8=0 %{two62} 2>&1 | FileCheck %s --check-prefix=BOUNDS
// RUN: %{fail} view --input=16xi8=0 --input=index=-1 2>&1 | FileCheck %s --check-prefix=NEGATIVE
func.func @view(%x: memref<?xi8>, %n: index) -> f32 {
  %zero = arith.constant 0 : index
  %view = memref.view %x[%zero][%n, %n] : memref<?xi8> to memref<?x?xf32>
  %first = memref.load %view[%zero, %zero] : memref<?x?xf32>
  return %first : f32
}

// RUN: %{fail} slice --input=index=4294967295 --input=index=4294967297 %{two32} 2>&1 | FileCheck %s --check-prefix=BOUNDS
// RUN: %{fail} slice --input=index=8 --input=index=3 %{least} 2>&1 | FileCheck %s --check-prefix=BOUNDS
func.func @slice(%whole: index, %size: index, %step: index) -> index {
  %zero = arith.constant 0 : index
  %empty = tensor.empty(%whole) : tensor<?xi8>
  %slice = tensor.extract_slice %empty[0][%size][%step] : tensor<?xi8> to tensor<?xi8>
  %got = tensor.dim %slice, %zero : tensor<?xi8>
  return %got : index
}

// RUN: %{fail} strided --input=4xf32=1 --input=5xf32=0 2>&1 | FileCheck %s --check-prefix=BOUNDS
func.func @strided(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %taken = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i * 4611686018427387904)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%x : tensor<?xf32>) outs(%y : tensor<?xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<?xf32>
  return %taken : tensor<?xf32>
}

// RUN: %{fail} unpack --input=2x2xf32=1 --input=4xf32=0 --input=index=8 2>&1 | FileCheck %s --check-prefix=TILES
// TILES: has tiles of size 8, but its packed operand has 2
func.func @unpack(%x: tensor<?x?xf32>, %y: tensor<?xf32>, %tile: index) -> tensor<?xf32> {
  %z = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [%tile] into %y
      : tensor<?x?xf32> -> tensor<?xf32>
  return %z : tensor<?xf32>
}
