// RUN: sluice-opt %s --sluice-internal-normalize-linalg | FileCheck %s

!odd = memref<4xf32, strided<[2]>>

// CHECK-LABEL: func @strided_transfers_become_kernels
// CHECK-NEXT:  sluice.copy
// CHECK-NEXT:  sluice.dispatch
// CHECK-NEXT:    linalg.generic
// CHECK:       sluice.dispatch
// CHECK-NEXT:    linalg.generic
func.func @strided_transfers_become_kernels(%s: !sluice.stream, %a: memref<4xf32>,
    %b: memref<4xf32, strided<[1], offset: ?>>, %c: !odd, %v: f32) {
  sluice.copy %s, %a to %b : memref<4xf32> to memref<4xf32, strided<[1], offset: ?>>
  sluice.copy %s, %a to %c : memref<4xf32> to !odd
  sluice.fill %s, %v to %c : !odd
  return
}

// CHECK-LABEL: func @dividing_map
// CHECK:       %[[I:.*]] = linalg.index 0
// CHECK:       %[[HALF:.*]] = affine.apply {{.*}}%[[I]]
// CHECK:       %[[X:.*]] = memref.load %{{.*}}[%[[HALF]]]
// CHECK:       linalg.yield %[[X]]
func.func @dividing_map(%x: memref<4xf32>, %y: memref<8xf32>) {
  linalg.generic {iterator_types = ["parallel"],
      indexing_maps = [affine_map<(i) -> (i floordiv 2)>, affine_map<(i) -> (i)>]}
      ins(%x : memref<4xf32>) outs(%y : memref<8xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  }
  return
}

// CHECK-LABEL: func @scatter_stays_in_order
// CHECK-NOT:   linalg.generic
// CHECK:       scf.for
func.func @scatter_stays_in_order(%at: memref<8xindex>, %y: memref<4xindex>) {
  linalg.generic {iterator_types = ["parallel"], indexing_maps = [affine_map<(i) -> (i)>]}
      ins(%at : memref<8xindex>) {
  ^bb0(%position: index):
    %i = linalg.index 0 : index
    memref.store %i, %y[%position] : memref<4xindex>
    linalg.yield
  }
  return
}

// CHECK-LABEL: func @empty
// CHECK-NEXT:  return
func.func @empty(%x: memref<0x4xf32>) {
  linalg.exp ins(%x : memref<0x4xf32>) outs(%x : memref<0x4xf32>)
  return
}
