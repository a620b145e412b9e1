func.func @indices(%a: index, %b: index) -> (index, i32) {
  %q:2 = affine.delinearize_index %a into (4, %b) : index, index
  %l = affine.linearize_index [%q#1, %q#0] by (8, 4) : index
  %m = affine.min affine_map<(d)[s] -> (d mod 4, s floordiv 2, 7)>(%l)[%b]
  %bits = index.sizeof
  %d = index.ceildivs %m, %b
  %s = index.shl %d, %bits
  %less = index.cmp slt(%s, %a)
  %n = index.casts %m : index to i32
  %low, %high = arith.mulsi_extended %n, %n : i32
  %f = arith.floordivsi %low, %high : i32
  %r = arith.select %less, %f, %n : i32
  return %s, %r : index, i32
}

func.func @affine_loops(%m: memref<8x8xf32>, %n: index) -> f32 {
  %sum = affine.parallel (%i) = (0) to (8) reduce ("addf") -> f32 {
    affine.for %j = 0 to %n step 2 {
      affine.if affine_set<(i, j) : (i - j >= 0)>(%i, %j) {
        affine.prefetch %m[%i, %j], read, locality<3>, data : memref<8x8xf32>
        %v = affine.vector_load %m[%j, 0] : memref<8x8xf32>, vector<4xf32>
        affine.vector_store %v, %m[%i, 4] : memref<8x8xf32>, vector<4xf32>
      }
    }
    %x = affine.load %m[%i, 7 - %i] : memref<8x8xf32>
    affine.yield %x : f32
  }
  return %sum : f32
}

func.func private @twice(%x: i32) -> i32 {
  %r = arith.addi %x, %x : i32
  return %r : i32
}

func.func @branches(%x: i32, %m: memref<4xi32>) -> i32 {
  %c1 = arith.constant 1 : index
  %f = func.constant @twice : (i32) -> i32
  cf.switch %x : i32, [default: ^end(%x : i32), 1: ^call, 99: ^never]
^call:
  %y = func.call_indirect %f(%x) : (i32) -> i32
  memref.store %y, %m[%c1] : memref<4xi32>
  cf.br ^end(%y : i32)
^never:
  cf.br ^call
^end(%r: i32):
  return %r : i32
}

func.func @loops(%m: memref<8xf32>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %last = scf.while (%i = %c0) : (index) -> index {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %i : index
  } do {
  ^body(%i: index):
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  %sum = scf.parallel (%i) = (%c0) to (%last) step (%c1) init (%zero) -> f32 {
    %x = memref.atomic_rmw addf %zero, %m[%i] : (f32, memref<8xf32>) -> f32
    scf.reduce(%x : f32) {
    ^add(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      scf.reduce.return %c : f32
    }
  }
  %r = scf.index_switch %n -> f32
  case 2 { scf.yield %zero : f32 }
  default { scf.yield %sum : f32 }
  return %r : f32
}

memref.global "private" constant @shape : memref<2xindex> = dense<[8, 4]>

func.func @views(%m: memref<4x8xf32>, %bytes: memref<128xi8>, %i: index) -> index {
  %aligned = memref.assume_alignment %m, 4 : memref<4x8xf32>
  %t = memref.transpose %aligned (i, j) -> (j, i) : memref<4x8xf32> to memref<8x4xf32, strided<[1, 8]>>
  %shape = memref.get_global @shape : memref<2xindex>
  %r = memref.reshape %m(%shape) : (memref<4x8xf32>, memref<2xindex>) -> memref<8x4xf32>
  %v = memref.view %bytes[%i][] : memref<128xi8> to memref<8x4xf32>
  memref.copy %t, %v : memref<8x4xf32, strided<[1, 8]>> to memref<8x4xf32>
  linalg.copy ins(%v : memref<8x4xf32>) outs(%r : memref<8x4xf32>)
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %t
      : memref<8x4xf32, strided<[1, 8]>> -> memref<f32>, index, index, index, index, index
  %size = memref.dim %v, %i : memref<8x4xf32>
  %both = arith.addi %size, %strides#1 : index
  return %both : index
}
