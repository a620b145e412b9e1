// RUN: sluice-opt %s --one-shot-bufferize=bufferize-function-boundaries | FileCheck %s

// CHECK-LABEL: func @yields_the_buffer
// CHECK: %[[R:.*]]:2 = sluice.with_stream %{{.*}} -> (memref<4xf32>, f32) {
// CHECK-NEXT: %[[INNER:.*]] = sluice.with_device %{{.*}} -> memref<4xf32> {
// CHECK-NEXT: %[[BUFFER:.*]] = memref.alloc
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: sluice.yield %[[BUFFER]]
// CHECK: sluice.yield %[[INNER]],
// CHECK: return %[[R]]#0
func.func @yields_the_buffer(%d: !sluice.device, %s: !sluice.stream, %x: f32)
    -> tensor<4xf32> {
  %r:2 = sluice.with_stream %s -> (tensor<4xf32>, f32) {
    %inner = sluice.with_device %d -> tensor<4xf32> {
      %empty = tensor.empty() : tensor<4xf32>
      %full = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
      sluice.yield %full : tensor<4xf32>
    }
    sluice.yield %inner, %x : tensor<4xf32>, f32
  }
  return %r#0 : tensor<4xf32>
}

// The result is the argument's buffer, so writing one while the other is still
// needed takes a copy.
// CHECK-LABEL: func @sees_the_alias
// CHECK: %[[R:.*]] = sluice.with_stream
// CHECK: memref.copy %[[R]], %[[COPY:[^ ]*]]
// CHECK: memref.store %{{.*}}, %[[COPY]]
func.func @sees_the_alias(%s: !sluice.stream, %t: tensor<f32>, %x: f32)
    -> (tensor<f32>, f32) {
  %r = sluice.with_stream %s -> tensor<f32> {
    sluice.yield %t : tensor<f32>
  }
  %new = tensor.insert %x into %r[] : tensor<f32>
  %old = tensor.extract %t[] : tensor<f32>
  return %new, %old : tensor<f32>, f32
}
