func.func @main(%x: f32) {
  %t = "tensor.from_elements"(%x) : (f32) -> tensor<2305843009213693952xf32>
  return
}
