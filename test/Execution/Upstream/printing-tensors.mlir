// FUSER: on
// RUN: sluice-run %s %{on-device} --input=2x2xf32=1,2,3,4 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning

func.func private @printMemrefF32(tensor<*xf32>)

// CHECK:      sizes = [2, 2] strides = [2, 1] data =
// CHECK-NEXT: [2, 4]
// CHECK-NEXT: [6, 8]
// CHECK-NEXT: 2x2xf32=4,16,36,64
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %empty = tensor.empty() : tensor<2x2xf32>
  %sum = linalg.add ins(%x, %x : tensor<2x2xf32>, tensor<2x2xf32>) outs(%empty : tensor<2x2xf32>)
      -> tensor<2x2xf32>
  %any = tensor.cast %sum : tensor<2x2xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  %square = linalg.square ins(%sum : tensor<2x2xf32>) outs(%sum : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %square : tensor<2x2xf32>
}
