"""Matrix products, convolutions and pooling."""

import numpy as np
from case import DTYPES, Case, whole
from numpy.lib.stride_tricks import sliding_window_view


def product(name, op, formula, a, b, into="f32", windows=None):
    """Adds onto a destination that is not zero. `windows` stands for `a` in the formula."""
    operands = [x.astype(float) for x in (a if windows is None else windows, b)]
    result = np.einsum(formula, *operands, optimize=True)
    c = whole(*result.shape, of=into)
    body = f"%r = linalg.{op} ins(%a, %b : !a, !b) outs(%c : !c) -> !r"
    return Case(name, body, [a, b, c], [np.asarray(result + c.astype(float)).astype(DTYPES[into])])


def matmuls():
    for m, k, n in [(1, 1, 1), (7, 13, 5), (32, 64, 128), (131, 301, 259), (4, 0, 5), (0, 3, 5)]:
        yield product(f"matmul-{m}x{k}x{n}", "matmul", "mk,kn", whole(m, k), whole(k, n))
    for of, into in [
        ("f64", "f64"),
        ("f16", "f16"),
        ("bf16", "bf16"),
        ("bf16", "f32"),
        ("i8", "i32"),
        ("i64", "i64"),
    ]:
        a, b = whole(9, 15, of=of), whole(15, 37, of=of)
        yield product(f"matmul-{of}-{into}", "matmul", "mk,kn", a, b, into)

    def maps(*accesses):
        listed = ", ".join(f"affine_map<(m, n, k) -> ({access})>" for access in accesses)
        return f"indexing_maps = [{listed}]"

    # Enough rows to pack the transposed operand, in panels with ragged edges.
    for of, into, k in [("f32", "f32", 601), ("f64", "f64", 21), ("i8", "i32", 21)]:
        op = "matmul " + maps("m, k", "n, k", "m, n")
        a, b = whole(13, k, of=of), whole(83, k, of=of)
        yield product(f"packed-transpose-{of}", op, "mk,nk", a, b, into)

    for name, op, formula, left, right in [
        ("transposed-a", "matmul " + maps("k, m", "k, n", "m, n"), "km,kn", (23, 9), (23, 35)),
        ("transposed-b", "matmul " + maps("m, k", "n, k", "m, n"), "mk,nk", (9, 23), (35, 23)),
        ("contract", "contract " + maps("m, k", "k, n", "n, m"), "mk,kn->nm", (19, 6), (6, 21)),
        ("batch", "batch_matmul", "bmk,bkn->bmn", (3, 9, 23), (3, 23, 35)),
        ("batch-reduce", "batch_reduce_matmul", "bmk,bkn->mn", (3, 9, 23), (3, 23, 35)),
        ("matvec", "matvec", "mk,k", (37, 203), (203,)),
        ("vecmat", "vecmat", "k,kn", (37,), (37, 203)),
        ("dot", "dot", "k,k", (100_003,), (100_003,)),
    ]:
        yield product(f"product-{name}", op, formula, whole(*left), whole(*right))

    a, b = whole(5, 19), whole(19, 21)
    a[0, 18], a[1, 0], b[3, 20] = np.nan, np.inf, -np.inf
    yield product("matmul-special", "matmul", "mk,kn", a, b)


def window_attributes(stride, dilation=1):
    return f"""{{strides = dense<{stride}> : tensor<2xi64>,
                dilations = dense<{dilation}> : tensor<2xi64>}}"""


def convolutions():
    a, b = whole(103), whole(5)
    yield product("conv-1d", "conv_1d", "wk,k", a, b, windows=sliding_window_view(a, 5))

    a, b = whole(2, 11, 13, 3), whole(3, 3, 3, 19)
    windows = sliding_window_view(a, (3, 3), (1, 2))[:, ::2, ::2]
    op = "conv_2d_nhwc_hwcf " + window_attributes(2)
    yield product("conv-nhwc-strided", op, "nhwcij,ijcf->nhwf", a, b, windows=windows)

    a, b = whole(2, 3, 12, 23), whole(4, 3, 3, 2)
    windows = sliding_window_view(a, (5, 3), (2, 3))[..., ::2, ::2]
    op = "conv_2d_nchw_fchw " + window_attributes(1, 2)
    yield product("conv-nchw-dilated", op, "nchwij,fcij->nfhw", a, b, windows=windows)

    a, b = whole(1, 8, 9, 21), whole(3, 3, 21)
    windows = sliding_window_view(a, (3, 3), (1, 2))
    op = "depthwise_conv_2d_nhwc_hwc " + window_attributes(1)
    yield product("conv-depthwise", op, "nhwcij,ijc->nhwc", a, b, windows=windows)


def poolings():
    a = whole(2, 9, 41, 19, high=40)
    for op, axes, combine in [("nhwc_max", (1, 2), np.max), ("nchw_sum", (2, 3), np.sum)]:
        steps = tuple(slice(None, None, 2 if axis in axes else 1) for axis in range(4))
        expected = combine(sliding_window_view(a, (3, 3), axes)[steps], axis=(4, 5))
        body = f"""%r = linalg.pooling_{op} {window_attributes(2)}
                   ins(%a, %b : !a, !b) outs(%zeros_r : !r) -> !r"""
        yield Case(f"pooling-{op}", body, [a, whole(3, 3)], [expected])


def cases():
    for table in (matmuls, convolutions, poolings):
        yield from table()
