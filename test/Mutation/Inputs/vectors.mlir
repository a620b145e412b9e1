func.func @shuffles(%m: memref<4x8xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %v = vector.transfer_read %m[%c0, %c0], %pad : memref<4x8xf32>, vector<4x8xf32>
  %t = vector.transpose %v, [1, 0] : vector<4x8xf32> to vector<8x4xf32>
  %s = vector.extract_strided_slice %t {offsets = [2], sizes = [2], strides = [1]} : vector<8x4xf32> to vector<2x4xf32>
  %w = vector.insert_strided_slice %s, %v {offsets = [1, 2], strides = [1, 1]} : vector<2x4xf32> into vector<4x8xf32>
  %flat = vector.shape_cast %w : vector<4x8xf32> to vector<32xf32>
  %even, %odd = vector.deinterleave %flat : vector<32xf32> -> vector<16xf32>
  %both = vector.interleave %odd, %even : vector<16xf32> -> vector<32xf32>
  %few = vector.shuffle %both, %flat [0, 33, 7, 2] : vector<32xf32>, vector<32xf32>
  %halves = vector.bitcast %few : vector<4xf32> to vector<8xf16>
  %e:8 = vector.to_elements %halves : vector<8xf16>
  %r = arith.extf %e#3 : f16 to f32
  return %r : f32
}

func.func @products(%x: f32, %i: index) -> f32 {
  %a = vector.broadcast %x : f32 to vector<4xf32>
  %b = vector.insert %x, %a[%i] : f32 into vector<4xf32>
  %o = vector.outerproduct %a, %b : vector<4xf32>, vector<4xf32>
  %f = vector.fma %o, %o, %o : vector<4x4xf32>
  %c = vector.contract {
      indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
      iterator_types = ["parallel", "reduction"]} %f, %a, %b : vector<4x4xf32>, vector<4xf32> into vector<4xf32>
  %rows = vector.multi_reduction <maximumf>, %f, %c [0] : vector<4x4xf32> to vector<4xf32>
  %e = math.exp %rows : vector<4xf32>
  %r = vector.reduction <add>, %e : vector<4xf32> into f32
  return %r : f32
}

func.func @masks(%m: memref<16xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0.0> : vector<8xf32>
  %fixed = vector.constant_mask [5] : vector<8xi1>
  %mask = vector.create_mask %n : vector<8xi1>
  %step = vector.step : vector<8xindex>
  %a = vector.maskedload %m[%c0], %mask, %zeros : memref<16xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  %b = vector.gather %m[%c0] [%step], %fixed, %a : memref<16xf32>, vector<8xindex>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  %c = vector.expandload %m[%c0], %mask, %b : memref<16xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  %sum = vector.mask %mask { vector.reduction <add>, %c : vector<8xf32> into f32 } : vector<8xi1> -> f32
  memref.store %sum, %m[%n] : memref<16xf32>
  vector.scatter %m[%c0] [%step], %fixed, %c : memref<16xf32>, vector<8xindex>, vector<8xi1>, vector<8xf32>
  vector.maskedstore %m[%c0], %mask, %b : memref<16xf32>, vector<8xi1>, vector<8xf32>
  return
}

func.func @transfers(%t: tensor<6x?xf32>, %i: index) -> tensor<6x?xf32> {
  %pad = arith.constant 0.0 : f32
  %v = vector.transfer_read %t[%i, %i], %pad {permutation_map = affine_map<(i, j) -> (j, i)>} : tensor<6x?xf32>, vector<2x4xf32>
  %r = vector.transfer_write %v, %t[%i, %i] {in_bounds = [true, false]} : vector<2x4xf32>, tensor<6x?xf32>
  return %r : tensor<6x?xf32>
}
