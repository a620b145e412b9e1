// One encoder layer of BERT, for any batch size and sequence length: 3 heads of
// 13 features, and 83 features between the two dense layers at the end.

!tokens = tensor<?x?x39xf32>
!heads = tensor<?x?x3x13xf32>
!scores = tensor<?x3x?x?xf32>
!rows = tensor<?x?xf32>
!any = tensor<?x?x?xf32>
!matrix = tensor<?x?xf32>
!vector = tensor<?xf32>

#all = affine_map<(b, s, f) -> (b, s, f)>
#row = affine_map<(b, s, f) -> (b, s)>
#feature = affine_map<(b, s, f) -> (f)>

func.func private @dense(%x: !any, %weights: !matrix, %bias: !vector) -> !any {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %batch = tensor.dim %x, %c0 : !any
  %length = tensor.dim %x, %c1 : !any
  %features = tensor.dim %bias, %c0 : !vector
  %empty = tensor.empty(%batch, %length, %features) : !any
  %start = linalg.broadcast ins(%bias : !vector) outs(%empty : !any) dimensions = [0, 1]
  %y = linalg.contract
      indexing_maps = [affine_map<(b, s, f, k) -> (b, s, k)>,
                       affine_map<(b, s, f, k) -> (k, f)>,
                       affine_map<(b, s, f, k) -> (b, s, f)>]
      ins(%x, %weights : !any, !matrix) outs(%start : !any) -> !any
  return %y : !any
}

func.func private @heads(%x: !any, %weights: !matrix, %bias: !vector) -> !heads {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %batch = tensor.dim %x, %c0 : !any
  %length = tensor.dim %x, %c1 : !any
  %y = call @dense(%x, %weights, %bias) : (!any, !matrix, !vector) -> !any
  %tokens = tensor.cast %y : !any to !tokens
  %heads = tensor.expand_shape %tokens [[0], [1], [2, 3]]
      output_shape [%batch, %length, 3, 13] : !tokens into !heads
  return %heads : !heads
}

func.func private @attend(%q: !heads, %k: !heads, %v: !heads, %mask: tensor<?x?xi1>) -> !any {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %batch = tensor.dim %q, %c0 : !heads
  %length = tensor.dim %q, %c1 : !heads
  %empty = tensor.empty(%batch, %length, %length) : !scores
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !scores) -> !scores
  %products = linalg.contract
      indexing_maps = [affine_map<(b, h, i, j, d) -> (b, i, h, d)>,
                       affine_map<(b, h, i, j, d) -> (b, j, h, d)>,
                       affine_map<(b, h, i, j, d) -> (b, h, i, j)>]
      ins(%q, %k : !heads, !heads) outs(%zeros : !scores) -> !scores
  %scores = linalg.generic {
      indexing_maps = [affine_map<(b, h, i, j) -> (b, j)>,
                       affine_map<(b, h, i, j) -> (b, h, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%mask : tensor<?x?xi1>) outs(%products : !scores) {
  ^bb0(%visible: i1, %product: f32):
    %width = arith.constant 13.0 : f32
    %hidden = arith.constant 0xFF800000 : f32
    %scale = math.rsqrt %width : f32
    %scaled = arith.mulf %product, %scale : f32
    %score = arith.select %visible, %scaled, %hidden : f32
    linalg.yield %score : f32
  } -> !scores
  %weights = linalg.softmax dimension(3) ins(%scores : !scores) outs(%empty : !scores) -> !scores

  %room = tensor.empty(%batch, %length) : !heads
  %start = linalg.fill ins(%zero : f32) outs(%room : !heads) -> !heads
  %context = linalg.contract
      indexing_maps = [affine_map<(b, i, h, d, j) -> (b, h, i, j)>,
                       affine_map<(b, i, h, d, j) -> (b, j, h, d)>,
                       affine_map<(b, i, h, d, j) -> (b, i, h, d)>]
      ins(%weights, %v : !scores, !heads) outs(%start : !heads) -> !heads
  %tokens = tensor.collapse_shape %context [[0], [1], [2, 3]] : !heads into !tokens
  %any = tensor.cast %tokens : !tokens to !any
  return %any : !any
}

// The layer norm of x + residual.
func.func private @normalize(%x: !any, %residual: !any, %gain: !vector, %bias: !vector) -> !any {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %count = arith.constant 39.0 : f32
  %epsilon = arith.constant 1.0e-12 : f32
  %batch = tensor.dim %x, %c0 : !any
  %length = tensor.dim %x, %c1 : !any
  %empty = tensor.empty(%batch, %length) : !rows
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !rows) -> !rows

  %y = arith.addf %x, %residual : !any
  %sums = linalg.reduce { arith.addf } ins(%y : !any) outs(%zeros : !rows) dimensions = [2]
  %centred = linalg.generic {indexing_maps = [#row, #all],
                             iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%sums : !rows) outs(%y : !any) {
  ^bb0(%sum: f32, %value: f32):
    %mean = arith.divf %sum, %count : f32
    %difference = arith.subf %value, %mean : f32
    linalg.yield %difference : f32
  } -> !any
  %squares = linalg.generic {indexing_maps = [#all, #row],
                             iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%centred : !any) outs(%zeros : !rows) {
  ^bb0(%value: f32, %sum: f32):
    %square = arith.mulf %value, %value : f32
    %more = arith.addf %sum, %square : f32
    linalg.yield %more : f32
  } -> !rows
  %result = linalg.generic {indexing_maps = [#row, #feature, #feature, #all],
                            iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%squares, %gain, %bias : !rows, !vector, !vector) outs(%centred : !any) {
  ^bb0(%sum: f32, %g: f32, %b: f32, %value: f32):
    %variance = arith.divf %sum, %count : f32
    %guarded = arith.addf %variance, %epsilon : f32
    %scale = math.rsqrt %guarded : f32
    %unit = arith.mulf %value, %scale : f32
    %scaled = arith.mulf %unit, %g : f32
    %shifted = arith.addf %scaled, %b : f32
    linalg.yield %shifted : f32
  } -> !any
  return %result : !any
}

func.func private @gelu(%x: !any) -> !any {
  %y = linalg.generic {indexing_maps = [#all],
                       iterator_types = ["parallel", "parallel", "parallel"]}
      outs(%x : !any) {
  ^bb0(%value: f32):
    %half = arith.constant 0.5 : f32
    %one = arith.constant 1.0 : f32
    %root = math.sqrt %half : f32
    %scaled = arith.mulf %value, %root : f32
    %erf = math.erf %scaled : f32
    %twice = arith.addf %erf, %one : f32
    %share = arith.mulf %twice, %half : f32
    %result = arith.mulf %value, %share : f32
    linalg.yield %result : f32
  } -> !any
  return %y : !any
}

func.func @main(%x: !any, %mask: tensor<?x?xi1>,
                %wq: !matrix, %bq: !vector, %wk: !matrix, %bk: !vector,
                %wv: !matrix, %bv: !vector, %wo: !matrix, %bo: !vector,
                %g1: !vector, %s1: !vector, %wi: !matrix, %bi: !vector,
                %wf: !matrix, %bf: !vector, %g2: !vector, %s2: !vector) -> !any {
  %q = call @heads(%x, %wq, %bq) : (!any, !matrix, !vector) -> !heads
  %k = call @heads(%x, %wk, %bk) : (!any, !matrix, !vector) -> !heads
  %v = call @heads(%x, %wv, %bv) : (!any, !matrix, !vector) -> !heads
  %context = call @attend(%q, %k, %v, %mask) : (!heads, !heads, !heads, tensor<?x?xi1>) -> !any
  %attended = call @dense(%context, %wo, %bo) : (!any, !matrix, !vector) -> !any
  %middle = call @normalize(%attended, %x, %g1, %s1) : (!any, !any, !vector, !vector) -> !any
  %inner = call @dense(%middle, %wi, %bi) : (!any, !matrix, !vector) -> !any
  %active = call @gelu(%inner) : (!any) -> !any
  %outer = call @dense(%active, %wf, %bf) : (!any, !matrix, !vector) -> !any
  %y = call @normalize(%outer, %middle, %g2, %s2) : (!any, !any, !vector, !vector) -> !any
  return %y : !any
}
