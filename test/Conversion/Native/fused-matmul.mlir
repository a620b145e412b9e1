// Fusion must leave large products in a form that BLAS takes.

// RUN: sluice-opt %s --split-input-file --sluice-pipeline="target=cuda fuse=true" | FileCheck %s

// Read in place, these heads would be two batch loops that do not merge.
// CHECK: @kernel.{{[0-9]+}}.matmul()
// CHECK: {{^// -{5}$}}
!tokens = tensor<4x256x8x64xf32>
!heads = tensor<4x8x256x64xf32>
!scores = tensor<4x8x256x256xf32>
func.func @heads(%q: !tokens, %k: !heads, %start: !scores) -> !scores {
  %empty = tensor.empty() : !heads
  %t = linalg.transpose ins(%q : !tokens) outs(%empty : !heads) permutation = [0, 2, 1, 3]
  %r = linalg.contract indexing_maps = [affine_map<(b, h, m, n, k) -> (b, h, m, k)>,
                                        affine_map<(b, h, m, n, k) -> (b, h, n, k)>,
                                        affine_map<(b, h, m, n, k) -> (b, h, m, n)>]
      ins(%t, %k : !heads, !heads) outs(%start : !scores) -> !scores
  return %r : !scores
}

// -----

// With one batch loop, the transpose, the broadcast and the fill are all the library's.
// CHECK-NOT: @kernel.1
// CHECK:     @kernel.0.matmul()
// CHECK-NOT: @kernel.1
!batch = tensor<8x256x256xf32>
func.func @shared(%x: tensor<256x8x256xf32>, %w: tensor<256x256xf32>) -> !batch {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !batch
  %a = linalg.transpose ins(%x : tensor<256x8x256xf32>) outs(%empty : !batch)
      permutation = [1, 0, 2]
  %b = linalg.broadcast ins(%w : tensor<256x256xf32>) outs(%empty : !batch) dimensions = [0]
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !batch) -> !batch
  %r = linalg.batch_matmul ins(%a, %b : !batch, !batch) outs(%zeros : !batch) -> !batch
  return %r : !batch
}
