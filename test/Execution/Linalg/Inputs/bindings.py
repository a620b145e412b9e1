"""Chains whose ops each fit the four buffers of any Vulkan device, but do not together."""

import numpy as np
from case import Case, generic, whole


def chain(*steps):
    """Applies each named op to the last result and an argument, starting from %a."""
    lines, last = [], "%a"
    for number, (op, letter) in enumerate(steps, 1):
        result = "%r" if number == len(steps) else f"%t{number}"
        lines.append(
            f"{result} = linalg.{op} ins({last}, %{letter} : !r, !r) outs(%empty_r : !r) -> !r"
        )
        last = result
    return "\n".join(lines)


def cases():
    terms = [whole(5, 33) for _ in range(6)]
    yield Case("bind-inputs", chain(*(("add", x) for x in "bcdef")), terms, [sum(terms)])

    # A kernel that can fail also binds the record of that.
    a, b, c = (whole(5, 33, of="i32", low=1, high=99) for _ in range(3))
    yield Case("bind-divisor", chain(("mul", "b"), ("div", "c")), [a, b, c], [a * b // c])

    table, picks, shift = whole(9), whole(33, of="i32", low=0, high=8), whole(33)
    body = """%at = arith.index_cast %xb : i32 to index
              %y = tensor.extract %a[%at] : !a
              linalg.yield %y : f32"""
    body = generic("i -> i, i", "p", "b", ["%empty_r"], body, "%t")
    body += "\n%r = linalg.add ins(%t, %c : !r, !r) outs(%empty_r : !r) -> !r"
    yield Case("bind-gather", body, [table, picks, shift], [table[picks] + shift])

    # So many strides do not fit the push constants, and take a buffer.
    a, b, c = (whole(2, 3, 2, 3, 2, 5) for _ in range(3))
    yield Case(
        "bind-strides",
        """linalg.sub ins(%a, %b : !a, !b) outs(%d : !d)
           linalg.mul ins(%d, %c : !d, !c) outs(%d : !d)""",
        [a, b, c, np.zeros_like(a)],
        [(a - b) * c],
        memrefs=dict.fromkeys(
            "abcd", ", strided<[?, ?, ?, ?, ?, ?], offset: ?>, #sluice.device_memory"
        ),
    )
