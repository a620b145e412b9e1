!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>
!output = memref<?xf32, #sluice.device_memory>

func.func @add(%x: !vector, %y: !vector) -> !vector {
  %sum = linalg.add ins(%x, %y : !vector, !vector) outs(%x : !vector) -> !vector
  return %sum : !vector
}

func.func @negate(%x: !matrix) -> !matrix {
  %negated = arith.negf %x : !matrix
  return %negated : !matrix
}

func.func @double_in_place(%x: !output) {
  linalg.add ins(%x, %x : !output, !output) outs(%x : !output)
  return
}

func.func @double_on_host(%x: memref<?xf32>) {
  linalg.add ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

func.func @identity(%x: !vector) -> !vector {
  return %x : !vector
}

func.func @constant() -> tensor<3xf32> {
  %values = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  return %values : tensor<3xf32>
}

func.func @scale(%x: tensor<4xf32>, %factor: f32, %count: index)
    -> (tensor<4xf32>, index) {
  %factors = tensor.splat %factor : tensor<4xf32>
  %scaled = arith.mulf %x, %factors : tensor<4xf32>
  %twice = arith.addi %count, %count : index
  return %scaled, %twice : tensor<4xf32>, index
}

func.func @numbers(%a: i1, %b: i8, %c: i64, %d: f16, %e: bf16, %f: f64)
    -> (i1, i8, i64, f16, bf16, f64) {
  return %a, %b, %c, %d, %e, %f : i1, i8, i64, f16, bf16, f64
}

func.func @is_less(%x: tensor<4xi32>, %y: tensor<4xi32>) -> tensor<4xi1> {
  %less = arith.cmpi slt, %x, %y : tensor<4xi32>
  return %less : tensor<4xi1>
}

func.func @square(%x: tensor<f32>) -> tensor<f32> {
  %square = arith.mulf %x, %x : tensor<f32>
  return %square : tensor<f32>
}

func.func @add_bf16(%x: tensor<4xbf16>, %y: tensor<4xbf16>) -> tensor<4xbf16> {
  %sum = arith.addf %x, %y : tensor<4xbf16>
  return %sum : tensor<4xbf16>
}

func.func @waits() {
  %device = sluice.device.current
  %stream = sluice.stream.current %device
  sluice.stream.synchronize %stream
  return
}
