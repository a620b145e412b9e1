func.func @i1(%x: tensor<?xi1>) -> tensor<?xi1> { return %x : tensor<?xi1> }
func.func @i8(%x: tensor<?xi8>) -> tensor<?xi8> { return %x : tensor<?xi8> }
func.func @i64(%x: tensor<?xi64>) -> tensor<?xi64> { return %x : tensor<?xi64> }
func.func @f16(%x: tensor<?xf16>) -> tensor<?xf16> { return %x : tensor<?xf16> }
func.func @bf16(%x: tensor<?xbf16>) -> tensor<?xbf16> { return %x : tensor<?xbf16> }
func.func @f64(%x: tensor<?xf64>) -> tensor<?xf64> { return %x : tensor<?xf64> }
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> { return %x : tensor<?xf32> }
func.func @cube(%x: tensor<?x?x?xi16>) -> tensor<?x?x?xi16> { return %x : tensor<?x?x?xi16> }
func.func @scalar(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }
func.func @scalars(%a: i1, %b: i8, %c: index, %d: f16, %e: bf16, %f: f64, %g: tensor<f32>)
    -> (tensor<f32>, f64, bf16, f16, index, i8, i1) {
  return %g, %f, %e, %d, %c, %b, %a : tensor<f32>, f64, bf16, f16, index, i8, i1
}
