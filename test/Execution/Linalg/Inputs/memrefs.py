"""Linalg on memrefs, with no streams in sight."""

import numpy as np
from case import Case, reals, whole

DEVICE = ", #sluice.device_memory"


def cases():
    a, b = reals(9, 37), reals(9, 37)
    for name, layouts in [
        ("host", ["", "", ""]),
        ("device", [DEVICE] * 3),
        ("padded-rows", [", strided<[40, 1], offset: 3>", "", ", strided<[64, 1]>" + DEVICE]),
        ("column-major", [", strided<[1, 9]>", "", ", strided<[2, 20]>"]),
        ("any-strides", [", strided<[?, ?], offset: ?>"] * 3),
    ]:
        yield Case(
            f"memref-{name}",
            "linalg.sub ins(%a, %b : !a, !b) outs(%c : !c)",
            [a, b, np.zeros_like(a)],
            [a - b],
            memrefs=dict(zip("abc", layouts, strict=True)),
        )

    plain = dict.fromkeys("abc", "")
    body = "linalg.mul ins(%a, %b : !a, !b) outs(%a : !a)"
    yield Case("memref-in-place", body, [a, b], [a * b], memrefs=plain)

    # The gaps between the view's elements must be left alone.
    expected = a.copy()
    expected[1:8:2, 2:35] = 5
    yield Case(
        "memref-subview",
        """%five = arith.constant 5.0 : f32
           %any = memref.cast %a : !a to memref<?x?xf32>
           %view = memref.subview %any[1, 2] [4, 33] [2, 1]
               : memref<?x?xf32> to memref<4x33xf32, strided<[?, 1], offset: ?>>
           linalg.fill ins(%five : f32)
               outs(%view : memref<4x33xf32, strided<[?, 1], offset: ?>>)""",
        [a],
        [expected],
        memrefs=plain,
    )

    x, y, z = whole(67, 45), whole(45, 131), whole(67, 131)
    body = "linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c)"
    yield Case("memref-matmul", body, [x, y, z], [z + x @ y], memrefs=plain)

    # Host code and kernels take turns on one temporary.
    a = reals(500, 401)
    expected = a * a
    expected[1, 2] = a[3, 3] * a[1, 2]
    yield Case(
        "memref-temporary",
        """%m = memref.dim %a, %c0 : !a
           %n = memref.dim %a, %c1 : !a
           %tmp = memref.alloc(%m, %n) : memref<?x?xf32>
           memref.copy %a, %tmp : !a to memref<?x?xf32>
           %v = memref.load %tmp[%c3, %c3] : memref<?x?xf32>
           memref.store %v, %tmp[%c1, %c2] : memref<?x?xf32>
           linalg.mul ins(%tmp, %a : memref<?x?xf32>, !a) outs(%b : !b)
           memref.dealloc %tmp : memref<?x?xf32>""",
        [a, np.zeros_like(a)],
        [expected],
        memrefs=plain,
    )

    a = np.int32([1, 2, 3])
    yield Case(
        "memref-global",
        """%offsets = memref.get_global @offsets : memref<3xi32>
           linalg.add ins(%a, %offsets : !a, memref<3xi32>) outs(%a : !a)""",
        [a],
        [a + np.int32([10, 20, 30])],
        memrefs=plain,
        before='memref.global "private" constant @offsets : memref<3xi32> = dense<[10, 20, 30]>',
    )
