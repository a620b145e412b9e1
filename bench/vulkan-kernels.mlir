// The kernels that vulkan_kernels.py times. Sluice and IREE compile this same text.

!activations = tensor<2048x1024xf32>
#each = affine_map<(i, j) -> (i, j)>

func.func @bias_gelu(%x: !activations, %bias: tensor<1024xf32>) -> !activations {
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %scale = arith.constant 0.707106781 : f32
  %empty = tensor.empty() : !activations
  %y = linalg.generic {indexing_maps = [#each, affine_map<(i, j) -> (j)>, #each],
                       iterator_types = ["parallel", "parallel"]}
      ins(%x, %bias : !activations, tensor<1024xf32>) outs(%empty : !activations) {
  ^bb0(%in: f32, %b: f32, %out: f32):
    %sum = arith.addf %in, %b : f32
    %scaled = arith.mulf %sum, %scale : f32
    %erf = math.erf %scaled : f32
    %gate = arith.addf %erf, %one : f32
    %halved = arith.mulf %sum, %half : f32
    %gelu = arith.mulf %halved, %gate : f32
    linalg.yield %gelu : f32
  } -> !activations
  return %y : !activations
}

!scores = tensor<4096x512xf32>

func.func @softmax(%x: !scores) -> !scores {
  %empty = tensor.empty() : !scores
  %y = linalg.softmax dimension(1) ins(%x : !scores) outs(%empty : !scores) -> !scores
  return %y : !scores
}

!square = tensor<512x512xf32>

func.func @matmul(%a: !square, %b: !square) -> !square {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !square
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !square) -> !square
  %c = linalg.matmul ins(%a, %b : !square, !square) outs(%zeros : !square) -> !square
  return %c : !square
}
