!vector = tensor<?xf32>

func.func @affine(%x: !vector, %factor: f32) -> (!vector, index) {
  // The priority is there for the remark that it causes.
  %device = sluice.device.current
  %urgent = sluice.stream.create %device priority(-99)
  %idle = sluice.stream.query %urgent

  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %n = tensor.dim %x, %c0 : !vector
  %empty = tensor.empty(%n) : !vector
  %y = linalg.map ins(%x : !vector) outs(%empty : !vector) (%in: f32, %out: f32) {
    %product = arith.mulf %in, %factor : f32
    %sum = arith.addf %product, %one : f32
    linalg.yield %sum : f32
  }
  return %y, %n : !vector, index
}

!host = memref<2xf32>
!dev = memref<2xf32, #sluice.device_memory>

func.func @add(%a: !dev, %b: !dev) {
  linalg.add ins(%a, %b : !dev, !dev) outs(%b : !dev)
  return
}

memref.global "private" constant @table : !host = dense<[8.0, 9.0]>

func.func @views(%x: !dev) -> (!dev, !host) {
  %table = memref.get_global @table : !host
  return %x, %table : !dev, !host
}

func.func @deep(%x: memref<1x1x1x1x1x1x1x1x1xf32>) {
  return
}

func.func @polynomial(%x: tensor<2xf32>) -> tensor<2xf32> {
  %square = arith.mulf %x, %x : tensor<2xf32>
  %cube = arith.mulf %square, %x : tensor<2xf32>
  %twice = arith.addf %x, %x : tensor<2xf32>
  %sum = arith.addf %cube, %twice : tensor<2xf32>
  return %sum : tensor<2xf32>
}

func.func @racy(%x: !dev) {
  %device = sluice.device.current
  %first = sluice.stream.create %device
  %second = sluice.stream.create %device
  %zero = arith.constant 0.0 : f32
  sluice.dispatch %first {
    linalg.fill ins(%zero : f32) outs(%x : !dev)
  }
  sluice.dispatch %second {
    linalg.fill ins(%zero : f32) outs(%x : !dev)
  }
  sluice.device.synchronize %device
  return
}
