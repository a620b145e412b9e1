#id = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @layer(%x: tensor<?x16xf32>, %w: tensor<16x8xf32>, %b: tensor<8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x16xf32>
  %e = tensor.empty(%rows) : tensor<?x8xf32>
  %bias = linalg.broadcast ins(%b : tensor<8xf32>) outs(%e : tensor<?x8xf32>) dimensions = [0]
  %p = linalg.matmul ins(%x, %w : tensor<?x16xf32>, tensor<16x8xf32>) outs(%bias : tensor<?x8xf32>) -> tensor<?x8xf32>
  %r = linalg.softmax dimension(1) ins(%p : tensor<?x8xf32>) outs(%e : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}

func.func @row_sums(%x: tensor<4x6xf32>, %start: tensor<4xf32>) -> tensor<2x2xf32> {
  %e = math.tanh %x : tensor<4x6xf32>
  %sums = linalg.generic {indexing_maps = [#id, #row], iterator_types = ["parallel", "reduction"]}
      ins(%e : tensor<4x6xf32>) outs(%start : tensor<4xf32>) {
  ^body(%a: f32, %sum: f32):
    %next = arith.addf %a, %sum : f32
    linalg.yield %next : f32
  } -> tensor<4xf32>
  %r = tensor.expand_shape %sums [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

func.func @window(%x: tensor<1x6x2xf32>, %k: tensor<3x2x4xf32>, %out: tensor<1x3x4xf32>) -> tensor<1x3x4xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 0] high[0, 0, 0] {
  ^fill(%i: index, %j: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x6x2xf32> to tensor<1x7x2xf32>
  %r = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<1> : tensor<1xi64>}
      ins(%padded, %k : tensor<1x7x2xf32>, tensor<3x2x4xf32>) outs(%out : tensor<1x3x4xf32>) -> tensor<1x3x4xf32>
  return %r : tensor<1x3x4xf32>
}

func.func @tiles(%x: tensor<8x4xf32>) -> tensor<8x4xi32> {
  %r = scf.forall (%i) in (4) shared_outs(%out = %x) -> tensor<8x4xf32> {
    %tile = tensor.extract_slice %x[0, %i] [8, 1] [1, 1] : tensor<8x4xf32> to tensor<8xf32>
    %square = arith.mulf %tile, %tile : tensor<8xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %square into %out[0, %i] [8, 1] [1, 1] : tensor<8xf32> into tensor<8x4xf32>
    }
  }
  %e = tensor.empty() : tensor<4x4x2xf32>
  %packed = linalg.pack %r inner_dims_pos = [0] inner_tiles = [2] into %e : tensor<8x4xf32> -> tensor<4x4x2xf32>
  %back = linalg.unpack %packed inner_dims_pos = [0] inner_tiles = [2] into %x : tensor<4x4x2xf32> -> tensor<8x4xf32>
  %bits = tensor.bitcast %back : tensor<8x4xf32> to tensor<8x4xi32>
  return %bits : tensor<8x4xi32>
}

func.func @buffers(%in: memref<8xf32, #sluice.device_memory>, %out: memref<16xf32, #sluice.device_memory>) -> f32 {
  %c0 = arith.constant 0 : index
  %t = bufferization.to_tensor %in restrict : memref<8xf32, #sluice.device_memory> to tensor<8xf32>
  %own = bufferization.alloc_tensor() copy(%t) : tensor<8xf32>
  %both = tensor.concat dim(0) %t, %own : (tensor<8xf32>, tensor<8xf32>) -> tensor<16xf32>
  bufferization.materialize_in_destination %both in writable %out
      : (tensor<16xf32>, memref<16xf32, #sluice.device_memory>) -> ()
  %m = bufferization.to_buffer %own : tensor<8xf32> to memref<8xf32, #sluice.device_memory>
  %copy = bufferization.clone %m : memref<8xf32, #sluice.device_memory> to memref<8xf32, #sluice.device_memory>
  %r = memref.load %copy[%c0] : memref<8xf32, #sluice.device_memory>
  return %r : f32
}
