"""What fusion is for, written an op at a time as frameworks do, with NaNs and infinities."""

import numpy as np
from case import Case, generic, reals

# The types of values as large as the result, and of those with an element for each of its rows.
TYPES = "\n".join(
    [f"!{x} = !r\n!e{x} = f32" for x in "ghij"]
    + [f"!{x} = tensor<?xf32>\n!e{x} = f32" for x in "mnop"]
)
ROWS = """%rows = tensor.empty(%r0) : !m
    %zeros_m = linalg.fill ins(%zero_r : f32) outs(%rows : !m) -> !m
    %count = arith.index_cast %r1 : index to i32
    %length = arith.sitofp %count : i32 to f32"""


def spoil(array):
    """Leaves all but the first four rows finite."""
    array[0, -1], array[1, 0], array[2, 5], array[3] = np.nan, np.inf, -np.inf, -np.inf
    return array


def binary(result, op, lhs, rhs, rhs_loops="ij"):
    body = f"%y = arith.{op} %x{lhs}, %x{rhs} : f32\nlinalg.yield %y : f32"
    return generic(f"ij -> ij, {rhs_loops}, ij", "pp", lhs + rhs, ["%empty_r"], body, f"%{result}")


def gelu(result, x):
    body = f"""%half = arith.constant 0.5 : f32
        %one = arith.constant 1.0 : f32
        %cubic = arith.constant 0.044715 : f32
        %scale = arith.constant 0.7978845608 : f32
        %0 = arith.mulf %x{x}, %x{x} : f32
        %1 = arith.mulf %0, %cubic : f32
        %2 = arith.addf %1, %one : f32
        %3 = arith.mulf %2, %x{x} : f32
        %4 = arith.mulf %3, %scale : f32
        %5 = math.tanh %4 : f32
        %6 = arith.addf %5, %one : f32
        %7 = arith.mulf %x{x}, %half : f32
        %8 = arith.mulf %6, %7 : f32
        linalg.yield %8 : f32"""
    return generic("ij -> ij, ij", "pp", x, ["%empty_r"], body, f"%{result}")


def expect_gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def normalize(result, x):
    """Gives the rows of `x` a mean of 0 and a variance of 1."""
    total = f"%y = arith.addf %xm, %x{x} : f32\nlinalg.yield %y : f32"
    mean = "%y = arith.divf %xn, %length : f32\nlinalg.yield %y : f32"
    squares = """%square = arith.mulf %xh, %xh : f32
        %y = arith.addf %xm, %square : f32
        linalg.yield %y : f32"""
    scale = """%epsilon = arith.constant 1.0e-5 : f32
        %variance = arith.divf %xp, %length : f32
        %padded = arith.addf %variance, %epsilon : f32
        %y = math.rsqrt %padded : f32
        linalg.yield %y : f32"""
    return "".join(
        [
            ROWS,
            generic("ij -> ij, i", "pr", x, ["%zeros_m"], total, "%n"),
            generic("i -> i, i", "p", "n", ["%zeros_m"], mean, "%o"),
            binary("h", "subf", x, "o", "i"),
            generic("ij -> ij, i", "pr", "h", ["%zeros_m"], squares, "%p"),
            generic("i -> i, i", "p", "p", ["%zeros_m"], scale, "%m"),
            binary(result, "mulf", "h", "m", "i"),
        ]
    )


def expect_normalized(x):
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)


def make(name, body, inputs, expect):
    expected = expect(*(array.astype(np.float64) for array in inputs)).astype(np.float32)
    return Case(name, body, inputs, [expected], 1e-5, before=TYPES)


def memory_bound():
    """Each of these is one kernel on every target."""
    yield make(
        "bias-gelu-residual",
        binary("g", "addf", "a", "b", "j") + gelu("h", "g") + binary("r", "addf", "h", "c"),
        [spoil(reals(37, 132)) * 3, reals(132), reals(37, 132)],
        lambda x, bias, residual: expect_gelu(x + bias) + residual,
    )

    for name, shape, axis in [("rows", (21, 1001), 1), ("columns", (70, 40), 0)]:

        def expect(x, axis=axis):
            powers = np.exp(x - x.max(axis, keepdims=True))
            return powers / powers.sum(axis, keepdims=True)

        body = f"%r = linalg.softmax dimension({axis}) ins(%a : !a) outs(%empty_r : !r) -> !r"
        yield make(f"softmax-{name}", body, [spoil(reals(*shape)) * 4], expect)

    yield make(
        "layer-norm",
        normalize("i", "a")
        + binary("j", "mulf", "i", "b", "j")
        + binary("r", "addf", "j", "c", "j"),
        [spoil(reals(19, 768)) + 3, reals(768), reals(768)],
        lambda x, scale, bias: expect_normalized(x) * scale + bias,
    )

    # The rows are too long for registers, and too dear to compute twice.
    yield make(
        "gelu-norm",
        gelu("g", "a") + normalize("r", "g"),
        [spoil(reals(6, 4500))],
        lambda x: expect_normalized(expect_gelu(x)),
    )


def products():
    product = "%g = linalg.matmul ins(%a, %b : !a, !b) outs(%zeros_r : !r) -> !r"
    product += binary("h", "addf", "g", "c", "j")
    relu = "%i = linalg.fill ins(%zero_r : f32) outs(%empty_r : !r) -> !r"
    relu += binary("r", "maximumf", "h", "i")
    for name, (m, k, n), epilogue, expect in [
        ("relu", (67, 45, 131), relu, lambda x: np.maximum(x, 0)),
        ("gelu", (70, 32, 72), gelu("r", "h"), expect_gelu),
    ]:
        yield make(
            f"matmul-bias-{name}",
            product + epilogue,
            [spoil(reals(m, k)), reals(k, n), reals(n)],
            lambda x, w, bias, expect=expect: expect((x[:, :, None] * w).sum(1) + bias),
        )


def cases():
    return [*memory_bound(), *products()]
