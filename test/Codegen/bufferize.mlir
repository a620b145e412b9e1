// RUN: sluice-opt %s --sluice-internal-bufferize | FileCheck %s

// CHECK-LABEL: func @argument_is_not_written
// CHECK-SAME:  (%[[X:.*]]: memref<4xf32, #sluice.device_memory>)
// CHECK:       %[[Y:.*]] = memref.alloc
// CHECK:       linalg.exp ins(%[[X]] {{.*}} outs(%[[Y]]
// CHECK:       return %[[Y]]
func.func @argument_is_not_written(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.exp ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @freed_after_last_use
// CHECK:       %[[WIDE:.*]] = memref.alloc
// CHECK:       linalg.transpose ins(%[[WIDE]]
// CHECK-NEXT:  memref.dealloc %[[WIDE]]
// CHECK-NEXT:  linalg.exp
func.func @freed_after_last_use(%x: tensor<2x8xf32>) -> tensor<8x2xf32> {
  %wide = linalg.abs ins(%x : tensor<2x8xf32>) outs(%x : tensor<2x8xf32>) -> tensor<2x8xf32>
  %empty = tensor.empty() : tensor<8x2xf32>
  %tall = linalg.transpose ins(%wide : tensor<2x8xf32>) outs(%empty : tensor<8x2xf32>) permutation = [1, 0]
  %y = linalg.exp ins(%tall : tensor<8x2xf32>) outs(%tall : tensor<8x2xf32>) -> tensor<8x2xf32>
  return %y : tensor<8x2xf32>
}

// CHECK-LABEL:   func @own_buffers_are_left_alone
// CHECK:         %[[OWN:.*]] = memref.alloc() : memref<f32>
// CHECK-COUNT-1: memref.dealloc %[[OWN]] : memref<f32>
// CHECK-NEXT:    return
func.func @own_buffers_are_left_alone(%x: tensor<f32>) -> f32 {
  %own = memref.alloc() : memref<f32>
  %element = tensor.extract %x[] : tensor<f32>
  memref.store %element, %own[] : memref<f32>
  %y = memref.load %own[] : memref<f32>
  memref.dealloc %own : memref<f32>
  return %y : f32
}

// Products that share a filled tensor each fill their own, and the sum
// overwrites one of them.
// CHECK-LABEL: func @destinations
// CHECK:       linalg.fill {{.*}} outs(%[[A:[^ ]*]] :
// CHECK:       linalg.matmul {{.*}} outs(%[[A]] :
// CHECK-NOT:   memref.copy
// CHECK:       linalg.fill {{.*}} outs(%[[B:[^ ]*]] :
// CHECK:       linalg.matmul {{.*}} outs(%[[B]] :
// CHECK:       linalg.generic {{.*}} ins(%[[B]] : {{.*}} outs(%[[A]] :
// CHECK:       return %[[A]]
!square = tensor<4x4xf32>
func.func @destinations(%x: !square, %y: !square) -> !square {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : !square
  %z = linalg.fill ins(%zero : f32) outs(%e : !square) -> !square
  %a = linalg.matmul ins(%x, %y : !square, !square) outs(%z : !square) -> !square
  %b = linalg.matmul ins(%y, %x : !square, !square) outs(%z : !square) -> !square
  %sum = linalg.add ins(%a, %b : !square, !square) outs(%e : !square) -> !square
  return %sum : !square
}
