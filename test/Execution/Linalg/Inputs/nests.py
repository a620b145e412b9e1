"""Seeded random loop nests, which reach the schedules that no one thought to write down.

Each has up to four loops of awkward extents, and two inputs and an output that take any of them
in any order. Elements are small whole numbers, so every order of summation is exact.
"""

import math
import os
import random

import numpy as np
from case import Case, generic, whole

EXTENTS = [1, 2, 3, 4, 7, 8, 13, 16, 17, 31, 32, 48, 64, 65, 100, 128, 260, 600, 1031, 40000]
# More cases than the suite's own, for whoever changes a schedule.
COUNT = int(os.environ.get("SLUICE_INTERNAL_RANDOM_NESTS", "24"))

FLOAT_OPS = {"mul": "mulf", "add": "addf", "max": "maximumf"}
INTEGER_OPS = {"mul": "muli", "add": "addi", "max": "maxsi"}


def nest(seed):
    rng = random.Random(seed)
    loops = "ijkl"[: rng.choice([1, 2, 2, 3, 3, 3, 4])]
    while True:
        extents = {loop: rng.choice(EXTENTS) for loop in loops}
        if math.prod(extents.values()) <= 600_000:
            break

    def some_loops():
        return "".join(rng.sample(loops, rng.randint(max(len(loops) - 2, 0), len(loops))))

    a, b, out = some_loops(), some_loops(), some_loops()
    a += "".join(loop for loop in loops if loop not in a + b + out)
    of = rng.choice(["f32", "f32", "f32", "f64", "i8", "i32", "i64"])
    combiner = rng.choice(["add", "add", "add", "max"])
    arrays = [whole(*(extents[loop] for loop in used), of=of) for used in (a, b, out)]

    def spread(array, used):
        order = np.argsort([loops.index(loop) for loop in used])
        shape = [extents[loop] if loop in used else 1 for loop in loops]
        return array.astype(np.int64).transpose(order).reshape(shape)

    terms = spread(arrays[0], a) * spread(arrays[1], b)
    terms = np.broadcast_to(terms, tuple(extents.values()))
    reduced = tuple(axis for axis, loop in enumerate(loops) if loop not in out)
    ufunc = np.add if combiner == "add" else np.maximum
    kept = [loop for loop in loops if loop in out]
    total = ufunc.reduce(terms, axis=reduced).transpose([kept.index(loop) for loop in out])
    expected = ufunc(total, arrays[2].astype(np.int64)).astype(arrays[2].dtype)

    ops = FLOAT_OPS if of.startswith("f") else INTEGER_OPS
    body = generic(
        f"{loops} -> {a}, {b}, {out}",
        "".join("p" if loop in out else "r" for loop in loops),
        "ab",
        ["%c"],
        f"""%term = arith.{ops["mul"]} %xa, %xb : !ec
            %next = arith.{ops[combiner]} %xc, %term : !ec
            linalg.yield %next : !ec""",
    )
    return Case(f"nest-{seed}", body, arrays, [expected])


def cases():
    return map(nest, range(COUNT))
