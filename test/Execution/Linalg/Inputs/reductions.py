"""Reductions, and what is built from them."""

import numpy as np
from case import DTYPES, INTEGERS, Case, bits, generic, reals, whole


def reduce(op, axes, start="%zeros_r"):
    return f"""%r = linalg.reduce {{ arith.{op} }} ins(%a : !a) outs({start} : !r)
               dimensions = {list(axes)}"""


def sums():
    for name, shape, axes in [
        ("all", (1001,), (0,)),
        ("all-large", (1000, 769), (0, 1)),
        ("rows", (7, 131), (1,)),
        ("rows-large", (1000, 769), (1,)),
        ("rows-short", (501, 3), (1,)),
        ("rows-few", (2, 300_007), (1,)),
        ("columns", (131, 37), (0,)),
        ("columns-large", (1000, 769), (0,)),
        ("columns-few", (300_007, 2), (0,)),
        ("middle", (5, 33, 19), (1,)),
        ("outer", (5, 33, 19), (0, 2)),
        ("of-nothing", (5, 0), (1,)),
        ("into-nothing", (0, 5), (1,)),
    ]:
        a = whole(*shape)
        start = whole(*a.sum(axes).shape, low=1)
        yield Case(f"sum-{name}", reduce("addf", axes, "%b"), [a, start], [start + a.sum(axes)])

    for of in ["f16", "bf16", "f64"]:
        a = whole(9, 61, of=of)
        yield Case(f"sum-{of}", reduce("addf", [1]), [a], [a.astype(float).sum(1).astype(a.dtype)])
    for of in INTEGERS:
        a = bits(9, 161, of=of)
        yield Case(f"sum-{of}", reduce("addi", [1]), [a], [a.sum(1, dtype=a.dtype)])

    a = reals(6, 77)
    a[0, 76], a[1, 0], a[2, 5], a[2, 70] = np.nan, np.inf, np.inf, -np.inf
    yield Case("sum-special", reduce("addf", [1]), [a], [a.sum(1)], 1e-5)


def other_combiners():
    # All negative, so that padding with zeros would show.
    a = -abs(reals(6, 77)) - 1
    a[0, 76], a[1, 3], a[2] = np.nan, np.inf, -np.inf
    lowest = np.full(6, -np.inf, np.float32)
    yield Case("maximum", reduce("maximumf", [1], "%b"), [a, lowest], [a.max(1)])
    yield Case("maxnum", reduce("maxnumf", [1], "%b"), [a, lowest], [np.fmax.reduce(a, 1)])
    yield Case("minimum", reduce("minimumf", [1], "%b"), [-a, -lowest], [(-a).min(1)])

    for op, ufunc, of in [
        ("muli", np.multiply, "i32"),
        ("maxsi", np.maximum, "i8"),
        ("minsi", np.minimum, "i64"),
        ("xori", np.bitwise_xor, "i16"),
    ]:
        a, b = bits(5, 83, of=of) | 1, bits(5, of=of)
        expected = ufunc(b, ufunc.reduce(a, 1, dtype=DTYPES[of]))
        yield Case(f"reduce-{op}", reduce(op, [1], "%b"), [a, b], [expected])

    a = np.eye(70, 67, dtype=bool)
    yield Case("any", reduce("ori", [1]), [a], [a.any(1)])
    yield Case("all", reduce("andi", [1], "%b"), [~a, np.ones(70, bool)], [(~a).all(1)])


def generics():
    # Ties must go to the first.
    a = whole(11, 203, high=30)
    body = """%j = linalg.index 1 : index
              %position = arith.index_cast %j : index to i64
              %better = arith.cmpf ogt, %xa, %xr : f32
              %best = arith.select %better, %xa, %xr : f32
              %where = arith.select %better, %position, %xs : i64
              linalg.yield %best, %where : f32, i64"""
    body = generic("ij -> ij, i, i", "pr", "a", ["%zeros_r", "%zeros_s"], body, "%r, %s")
    yield Case("argmax", body, [a], [a.max(1), a.argmax(1)])

    a = whole(11, 203, of="f16")
    wide = a.astype(np.float32)
    body = """%x = arith.extf %xa : f16 to f32
              %square = arith.mulf %x, %x : f32
              %sum = arith.addf %xr, %x : f32
              %squares = arith.addf %square, %xs : f32
              linalg.yield %sum, %squares : f32, f32"""
    body = generic("ij -> ij, i, i", "pr", "a", ["%zeros_r", "%zeros_s"], body, "%r, %s")
    yield Case("moments", body, [a], [wide.sum(1), (wide * wide).sum(1)])

    # Not associative, so the order of the loop must hold.
    a = whole(4, 19, of="i64", low=0, high=1)
    body = """%twice = arith.addi %xr, %xr : i64
              %v = arith.addi %twice, %xa : i64
              linalg.yield %v : i64"""
    body = generic("ij -> ij, i", "pr", "a", ["%zeros_r"], body)
    yield Case("ordered", body, [a], [a @ 2 ** np.arange(18, -1, -1)])


def softmaxes():
    for of, shape, axis, tolerance in [
        ("f32", (130, 515), 1, 1e-6),
        ("f64", (3, 21, 9), 1, 1e-14),
    ]:
        a = reals(*shape, of=of) * 4 + 200
        a.flat[1] = -np.inf
        powers = np.exp(a.astype(float) - a.max(axis, keepdims=True))
        expected = (powers / powers.sum(axis, keepdims=True)).astype(a.dtype)
        body = f"%r = linalg.softmax dimension({axis}) ins(%a : !a) outs(%empty_r : !r) -> !r"
        yield Case(f"softmax-{of}", body, [a], [expected], tolerance)


def cases():
    for table in (sums, other_combiners, generics, softmaxes):
        yield from table()
