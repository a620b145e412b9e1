// The kernels that one_op.py times.

!matrix = tensor<2048x1024xf32>
!column = tensor<2048xf32>

func.func @add(%a: !matrix, %b: !matrix) -> !matrix {
  %empty = tensor.empty() : !matrix
  %r = linalg.add ins(%a, %b : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
  return %r : !matrix
}

func.func @exp(%a: !matrix) -> !matrix {
  %empty = tensor.empty() : !matrix
  %r = linalg.exp ins(%a : !matrix) outs(%empty : !matrix) -> !matrix
  return %r : !matrix
}

func.func @row_sum(%a: !matrix) -> !column {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !column
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !column) -> !column
  %r = linalg.reduce { arith.addf } ins(%a : !matrix) outs(%zeros : !column) dimensions = [1]
  return %r : !column
}
