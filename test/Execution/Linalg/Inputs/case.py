"""A test case: the body of a function, its inputs, and NumPy's answer.

The function around the body is generated, so that one body serves for static and
dynamic shapes. The body may use:

    %a, %b, ...    the arguments, of types !a, !b, ... with elements !ea, !eb, ...
    !r, !s, ...    the result types, with elements !er, !es, ...
    %empty_r, ...  an uninitialised tensor of each result type
    %zeros_r, ...  the same, filled with zeros
    %r0, %r1, ...  the extents of each result
    %c0 to %c3     index constants
    #id1 to #id4   identity maps

It must define %r, %s, ... as the results.
"""

from dataclasses import dataclass, field

import numpy as np
from ml_dtypes import bfloat16

DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
FLOATS = ["f16", "bf16", "f32", "f64"]
INTEGERS = ["i8", "i16", "i32", "i64"]

_rng = np.random.default_rng(2026)


def reals(*shape, of="f32"):
    return np.asarray(_rng.standard_normal(shape)).astype(DTYPES[of])


def whole(*shape, of="f32", low=-4, high=4):
    """Small whole numbers, whose sums are exact in any order."""
    return np.asarray(_rng.integers(low, high, shape, endpoint=True)).astype(DTYPES[of])


def bits(*shape, of):
    """Integers over the whole range of their type."""
    if of == "i1":
        return whole(*shape, of=of, low=0, high=1)
    limits = np.iinfo(DTYPES[of])
    return whole(*shape, of=of, low=limits.min, high=limits.max)


def element_type(array):
    return next(name for name, dtype in DTYPES.items() if array.dtype == dtype)


def generic(maps, iterators, ins, outs, body, results="%r"):
    """Spells a linalg.generic. `ins` are letters; each scalar is named `%x` and its letter.

    `maps` reads "ij -> ij, j, i", `iterators` is "p" or "r" for each loop, and each of `outs` is
    a value whose last letter names its type.
    """
    loops, accesses = (part.strip() for part in maps.split("->"))
    affine = [
        f"affine_map<({', '.join(loops)}) -> ({', '.join(access.strip())})>"
        for access in accesses.split(",")
    ]
    kinds = ['"parallel"' if kind == "p" else '"reduction"' for kind in iterators]
    letters = [out[-1] for out in outs]
    inputs = f"ins({', '.join(f'%{x}' for x in ins)} : {', '.join(f'!{x}' for x in ins)})"
    types = ", ".join(f"!{x}" for x in letters)
    return f"""
      {results} = linalg.generic {{indexing_maps = [{", ".join(affine)}],
                                  iterator_types = [{", ".join(kinds)}]}}
          {inputs if ins else ""} outs({", ".join(outs)} : {types}) {{
      ^bb0({", ".join(f"%x{x}: !e{x}" for x in [*ins, *letters])}):
        {body}
      }} -> ({types})"""


@dataclass
class Case:
    name: str
    body: str
    inputs: list
    expected: list
    # Relative and absolute. Results are otherwise compared exactly.
    tolerance: float = 0
    # Whether the body is valid with dynamic shapes too.
    dynamic: bool = True
    # Arguments that are memrefs, as letter and layout. If there are any, nothing is returned,
    # and `expected` is the final contents of those that are written.
    memrefs: dict = field(default_factory=dict)
    before: str = ""
    after: str = ""

    def instantiate(self, dynamic):
        """Returns the program, and the extents to pass after the inputs."""
        header = [
            f"#id{rank} = affine_map<({loops}) -> ({loops})>"
            for rank, loops in enumerate(["i", "i, j", "i, j, k", "i, j, k, l"], 1)
        ]
        prologue = [f"%c{i} = arith.constant {i} : index" for i in range(4)]

        def declare(letter, array):
            # An extent of 1 stays static, as frontends leave it for broadcasting.
            shape = "".join("?x" if dynamic and n != 1 else f"{n}x" for n in array.shape)
            kind = "memref" if letter in self.memrefs else "tensor"
            header.append(f"!e{letter} = {element_type(array)}")
            header.append(f"!{letter} = {kind}<{shape}!e{letter}{self.memrefs.get(letter, '')}>")

        parameters, extents = [], []
        for letter, array in zip("abcdef", self.inputs, strict=False):
            declare(letter, array)
            parameters.append(f"%{letter}: !{letter}")

        results = "" if self.memrefs else "rstu"[: len(self.expected)]
        for x, array in zip(results, self.expected, strict=False):
            declare(x, array)
            sizes = []
            for axis, extent in enumerate(array.shape):
                if dynamic and extent != 1:
                    sizes.append(f"%{x}{axis}")
                    parameters.append(f"%{x}{axis}: index")
                    extents.append(extent)
                else:
                    prologue.append(f"%{x}{axis} = arith.constant {extent} : index")
            zero = "0.0" if element_type(array) in FLOATS else "0"
            prologue += [
                f"%empty_{x} = tensor.empty({', '.join(sizes)}) : !{x}",
                f"%zero_{x} = arith.constant {zero} : !e{x}",
                f"%zeros_{x} = linalg.fill ins(%zero_{x} : !e{x}) outs(%empty_{x} : !{x}) -> !{x}",
            ]

        types = ", ".join(f"!{x}" for x in results)
        values = ", ".join(f"%{x}" for x in results)
        lines = [
            *header,
            self.before,
            f"func.func @main({', '.join(parameters)}) -> ({types}) {{",
            *prologue,
            self.body,
            f"return {values} : {types}" if results else "return",
            "}",
            self.after,
        ]
        return "\n".join(lines), extents
