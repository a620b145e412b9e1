"""Ops whose loops are all parallel."""

import numpy as np
from case import DTYPES, FLOATS, INTEGERS, Case, bits, generic, reals, whole

SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0]


def named(op, ins, result="r"):
    values, types = (", ".join(sigil + x for x in ins) for sigil in "%!")
    outs = f"outs(%empty_{result} : !{result}) -> !{result}"
    return f"%{result} = linalg.{op} ins({values} : {types}) {outs}\n"


def shapes():
    for shape in [(), (0,), (1,), (67,), (3, 0, 5), (769, 3), (2, 3, 1, 17), (1000, 769)]:
        a, b = reals(*shape), reals(*shape)
        yield Case(f"add-shape-{'x'.join(map(str, shape))}", named("add", "ab"), [a, b], [a + b])


def types():
    body = "".join(map(named, ["add", "sub", "mul", "max"], ["ab"] * 4, "rstu"))
    for of in FLOATS + INTEGERS:
        a, b = ((reals if of in FLOATS else bits)(5, 71, of=of) for _ in "ab")
        yield Case(f"arithmetic-{of}", body, [a, b], [a + b, a - b, a * b, np.maximum(a, b)])

    a, b = bits(5, 71, of="i1"), bits(5, 71, of="i1")
    xor = "%v = arith.xori %xa, %xb : i1\n linalg.yield %v : i1"
    yield Case(
        "xor-i1", generic("ij -> ij, ij, ij", "pp", "ab", ["%empty_r"], xor), [a, b], [a ^ b]
    )

    # Nothing may divide by the lanes past the end.
    a, b = bits(37, of="i32"), whole(37, of="i32", low=1, high=99)
    yield Case("divide-i32", named("div", "ab"), [a, b], [np.trunc(a / b).astype(np.int32)])

    for source, op, target in [
        ("f32", "truncf", "bf16"),
        ("f64", "truncf", "f16"),
        ("bf16", "extf", "f64"),
        ("f16", "fptosi", "i16"),
        ("i64", "sitofp", "f32"),
        ("i64", "trunci", "i8"),
        ("i8", "extsi", "i64"),
        ("i1", "uitofp", "f16"),
    ]:
        a = reals(3, 45, of=source) * 64 if source in FLOATS else bits(3, 45, of=source)
        a = a.astype(DTYPES[source])
        cast = f"%v = arith.{op} %xa : !ea to !er\n linalg.yield %v : !er"
        body = generic("ij -> ij, ij", "pp", "a", ["%empty_r"], cast)
        yield Case(f"cast-{source}-{target}", body, [a], [a.astype(DTYPES[target])])


def functions():
    for of, tolerance in zip(FLOATS, [1e-3, 8e-3, 1e-6, 1e-14], strict=True):
        a = np.concatenate([reals(90, of=of), np.array(SPECIAL).astype(DTYPES[of])])
        ops = ["exp", "log", "tanh", "sqrt"]
        expected = [getattr(np, op)(a.astype(np.float64)).astype(a.dtype) for op in ops]
        body = "".join(map(named, ops, "aaaa", "rstu"))
        yield Case(f"functions-{of}", body, [a], expected, tolerance)

    a = reals(83) * 9
    body = "".join(map(named, ["abs", "floor", "ceil", "negf"], "aaaa", "rstu"))
    yield Case("rounding", body, [a], [abs(a), np.floor(a), np.ceil(a), -a])

    a, b = np.meshgrid(np.float32(SPECIAL), np.float32(SPECIAL))
    body = "".join(map(named, ["min", "max", "div", "add"], ["ab"] * 4, "rstu"))
    yield Case("special-values", body, [a, b], [np.minimum(a, b), np.maximum(a, b), a / b, a + b])

    a = reals(700, 513)
    yield Case("exp-large", named("exp", "a"), [a], [np.exp(a)], 1e-6)


def named_ops():
    yield Case(
        "fill",
        """%v = tensor.extract %a[] : !a
           %r = linalg.fill ins(%v : i16) outs(%empty_r : !r) -> !r""",
        [np.array(-7, np.int16)],
        [np.full((33, 19), -7, np.int16)],
    )
    a = reals(9, 21)
    yield Case("copy", named("copy", "a"), [a], [a])
    for shape, order, of in [
        ((37, 53), [1, 0], "f32"),
        ((515, 770), [1, 0], "i8"),
        ((3, 18, 5, 7), [2, 0, 3, 1], "f16"),
    ]:
        a = reals(*shape, of=of) if of in FLOATS else bits(*shape, of=of)
        body = f"%r = linalg.transpose ins(%a : !a) outs(%empty_r : !r) permutation = {order}"
        yield Case(f"transpose-{of}", body, [a], [a.transpose(order)])
    a = reals(19)
    yield Case(
        "broadcast",
        """%r = linalg.broadcast ins(%a : !a) outs(%empty_r : !r) dimensions = [0]
           %s = linalg.broadcast ins(%a : !a) outs(%empty_s : !s) dimensions = [0, 2]""",
        [a],
        [np.broadcast_to(a, (4, 19)), np.broadcast_to(a[:, None], (2, 19, 21))],
    )
    a, b, c = bits(6, 35, of="i1"), reals(6, 35), reals(6, 35)
    yield Case("select", named("select", "abc"), [a, b, c], [np.where(a, b, c)])
    body = "%r = linalg.map { arith.subf } ins(%a, %b : !a, !b) outs(%empty_r : !r)"
    yield Case("map", body, [b, c], [b - c])
    op = """elementwise kind=#linalg.elementwise_kind<mul>
            indexing_maps = [affine_map<(i, j) -> (j, i)>, #id2, #id2]"""
    yield Case("elementwise", named(op, "ab"), [b.T, c], [b * c])


def generics():
    a, b, c = reals(13, 41), reals(41), reals(13)
    body = """%sum = arith.addf %xa, %xb : f32
              %v = arith.mulf %sum, %xc : f32
              linalg.yield %v : f32"""
    body = generic("ij -> ij, j, i, ij", "pp", "abc", ["%empty_r"], body)
    yield Case("bias-and-scale", body, [a, b, c], [(a + b) * c[:, None]])

    body = """%less = arith.cmpf olt, %xa, %xb : f32
              %wide = arith.extf %xa : f32 to f64
              linalg.yield %less, %wide : i1, f64"""
    body = generic("ij -> ij, j, ij, ji", "pp", "ab", ["%empty_r", "%empty_s"], body, "%r, %s")
    yield Case("two-results", body, [a, b], [a < b, a.T.astype(np.float64)])

    body = """%i = linalg.index 0 : index
              %j = linalg.index 1 : index
              %k = affine.apply affine_map<(i, j) -> (i * 1000 + j)>(%i, %j)
              %v = arith.index_cast %k : index to i32
              linalg.yield %v : i32"""
    rows, columns = np.indices((300, 517), np.int32)
    body = generic("ij -> ij", "pp", "", ["%empty_r"], body)
    yield Case("index", body, [], [rows * 1000 + columns])

    table, ids = reals(50, 27), whole(23, of="i64", low=0, high=49)
    body = """%row = arith.index_cast %xb : i64 to index
              %j = linalg.index 1 : index
              %v = tensor.extract %a[%row, %j] : !a
              linalg.yield %v : f32"""
    by_row = generic("ij -> i, ij", "pp", "b", ["%empty_r"], body)
    yield Case("gather-rows", by_row, [table, ids], [table[ids]])
    ids = whole(9, 27, of="i64", low=0, high=49)
    by_element = generic("ij -> ij, ij", "pp", "b", ["%empty_r"], body)
    yield Case("gather-elements", by_element, [table, ids], [np.take_along_axis(table, ids, 0)])

    a = reals(21, 21)
    body = generic("i -> ii, i", "p", "a", ["%empty_r"], "linalg.yield %xa : f32")
    yield Case("diagonal", body, [a], [a.diagonal()])

    # The argument is the destination, and must still be intact afterwards.
    body = "%r = linalg.add ins(%a, %a : !a, !a) outs(%a : !a) -> !a\n" + named("mul", "ar", "s")
    yield Case("argument-as-destination", body, [a], [a + a, a * (a + a)])

    body = """%positive = arith.cmpf ogt, %xa, %zero_r : f32
              %v = scf.if %positive -> f32 {
                %root = math.sqrt %xa : f32
                scf.yield %root : f32
              } else {
                scf.yield %xa : f32
              }
              linalg.yield %v : f32"""
    body = generic("ij -> ij, ij", "pp", "a", ["%empty_r"], body)
    yield Case("branch-in-body", body, [a], [np.where(a > 0, np.sqrt(a), a)])


def cases():
    for table in (shapes, types, functions, named_ops, generics):
        yield from table()
