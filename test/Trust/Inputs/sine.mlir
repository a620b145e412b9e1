// In f64, a CPU calls the vector math library for this.
func.func @main(%x: tensor<16xf64>) -> tensor<16xf64> {
  %y = math.sin %x : tensor<16xf64>
  return %y : tensor<16xf64>
}
