!vector = tensor<?xf32>

func.func @scale(%x: !vector, %factor: f32) -> (!vector, index, !vector) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !vector
  %empty = tensor.empty(%n) : !vector
  %y = linalg.map ins(%x : !vector) outs(%empty : !vector) (%in: f32, %out: f32) {
    %power = math.exp %in : f32
    %product = arith.mulf %power, %factor : f32
    linalg.yield %product : f32
  }
  return %y, %n, %y : !vector, index, !vector
}

!strided = memref<2x2xi32, strided<[?, ?], offset: ?>>

func.func @add(%a: !strided, %b: memref<2x2xi32>) {
  linalg.add ins(%a, %b : !strided, memref<2x2xi32>) outs(%b : memref<2x2xi32>)
  return
}

func.func private @depth(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %zero : i64
  %depth = scf.if %done -> i64 {
    scf.yield %zero : i64
  } else {
    %less = arith.subi %n, %one : i64
    %inner = func.call @depth(%less) : (i64) -> i64
    %more = arith.addi %inner, %one : i64
    scf.yield %more : i64
  }
  return %depth : i64
}

func.func @scalars(%ok: i1, %n: i8, %x: f64) -> (i64, bf16) {
  cf.assert %ok, "not ok"
  %wide = arith.extsi %n : i8 to i64
  %depth = func.call @depth(%wide) : (i64) -> i64
  %narrow = arith.truncf %x : f64 to bf16
  return %depth, %narrow : i64, bf16
}
