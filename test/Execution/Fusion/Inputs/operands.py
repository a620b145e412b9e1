"""Chooses shapes and operands at random, and writes elementwise ops and reductions on them.

No op has over three operands, so that each alone suits any Vulkan device.
"""

import math
import random

from body import Body, width
from case import FLOATS
from writers import Contents, MemrefWriter, TensorWriter

SIZES = [1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 32, 33, 64, 64, 65, 100, 128, 260, 512, 1031, 2400]
MAX_ELEMENTS = 20_000
ELEMENTS = ["f32"] * 9 + ["f64", "f16", "bf16", "i8", "i32", "i32", "i64"]


def count(extents):
    return math.prod(max(extent.size, 1) for extent in extents)


class Operands:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.on_memrefs = seed % 2 == 1
        self.writer = (MemrefWriter if self.on_memrefs else TensorWriter)(seed, self.rng)
        self.values = []

    def chance(self, probability):
        return self.rng.random() < probability

    def new_extent(self, others):
        if self.chance(0.02):
            return self.writer.extent(0)
        room = max(MAX_ELEMENTS // count(others), 1)
        # Square shapes let a transposed access pass for a plain one.
        if others and self.chance(0.2) and (same := self.rng.choice(others)).size <= room:
            return same
        return self.writer.extent(self.rng.choice([size for size in SIZES if size <= room]))

    def new_input(self, extents, element=None):
        return self.writer.input(extents, element or self.rng.choice(ELEMENTS))

    def place(self, value, loops):
        """Some loops that can index `value`, if there are any."""
        free = self.rng.sample(range(len(loops)), len(loops))
        if self.chance(0.7):
            free.sort()
        found = []
        for extent in value.extents:
            found += [i for i in free if loops[i] is extent and i not in found][:1]
        return found if len(found) == len(value.extents) else None

    def partner(self, loops):
        """An earlier value or a new input, which may be broadcast or transposed."""
        placed = [(x, at) for x in self.values if (at := self.place(x, loops)) is not None]
        if placed and self.chance(0.6):
            return self.rng.choice(placed)
        at = [i for i in range(len(loops)) if self.chance(0.7)]
        if self.chance(0.2):
            self.rng.shuffle(at)
        return self.new_input([loops[i] for i in at]), at

    def destination(self, loops, at, element, ins):
        """New memory, or a value that no input overlaps, unless element for element."""
        extents = [loops[i] for i in at]
        used = [
            x
            for x in self.values
            if (x.extents, x.element) == (extents, element)
            and all(y.contents is not x.contents or (y, where) == (x, at) for y, where in ins)
        ]
        if used and self.chance(0.35):
            return self.rng.choice(used)
        return self.writer.empty(extents, element)

    def element_for(self, *values, sums=False):
        elements = [value.element for value in values]
        element = self.rng.choice([x for x in elements if x in FLOATS] or [*elements, "f32"])
        # Sluice sums narrow floats in f32, and upstream does not.
        exact = all(value.contents.exact and value.contents.top < 1000 for value in values)
        if element in FLOATS and width(element) == 16 and (sums or not exact):
            return "f32"
        return "i32" if element == "i1" else element

    def map(self, loops, ins, element, compute, top, exact=True, at=None, into=None):
        """An elementwise op. `compute` takes the body and an element of each input."""
        body = Body(self.writer, element)
        result = compute(body, *(body.read(x) for x, _ in ins))
        body.argument(element)
        at = list(range(len(loops))) if at is None else at
        out = into or self.destination(loops, at, element, ins)
        contents = Contents(exact and all(x.contents.exact for x, _ in ins), top)
        return self.writer.generic(
            len(loops), ins, [(out, at)], body.end((result, element)), contents
        )[0]

    def fold(self, loops, ins, kept, element, kind, term=lambda _, x: x, top=2):
        """A reduction of `term`, which is at most `top`, over the loops that are not `kept`."""
        start = self.writer.empty([loops[i] for i in kept], element)
        start = self.writer.fill(start, 0 if kind == "add" else -2)
        body = Body(self.writer, element)
        result = term(body, *(body.read(x) for x, _ in ins))
        result = body.arith(kind, result, body.argument(element))
        exact = all(x.contents.exact for x, _ in ins) and (kind != "add" or element not in FLOATS)
        if kind == "add":
            top *= count(x for i, x in enumerate(loops) if i not in kept)
        text = body.end((result, element))
        return self.writer.generic(len(loops), ins, [(start, kept)], text, Contents(exact, top))[0]

    def rows(self, x):
        """All loops of `x`, and those that a reduction keeps."""
        every = list(range(len(x.extents)))
        if self.chance(0.6):
            return every, every[:-1]
        return every, sorted(self.rng.sample(every, self.rng.randrange(max(len(every), 1))))
