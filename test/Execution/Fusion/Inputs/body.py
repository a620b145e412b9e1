"""Writes the block of a generic op, with the conversions that mixed types need."""

import math

from case import FLOATS
from writers import join


def width(element):
    return int(element.lstrip("bfi"))


class Body:
    """The block of a generic op that computes in `element`."""

    def __init__(self, writer, element):
        self.writer, self.element = writer, element
        self.arguments, self.lines = [], []

    def define(self, text):
        name = self.writer.name()
        self.lines.append(f"{name} = {text}")
        return name

    def op(self, name, *operands):
        operands = [
            x if isinstance(x, str) else self.writer.constant(x, self.element) for x in operands
        ]
        return self.define(f"{name} {join(operands)} : {self.element}")

    def arith(self, name, *operands):
        spellings = {"max": ("maximumf", "maxsi"), "min": ("minnumf", "minsi")}
        real, whole = spellings.get(name, (f"{name}f", f"{name}i"))
        return self.op(f"arith.{real if self.element in FLOATS else whole}", *operands)

    def argument(self, element):
        name = self.writer.name()
        self.arguments.append(f"{name}: {element}")
        return name

    def cast(self, name, old, new):
        if old == new:
            return name
        # Each step is exact, or rounds once.
        if new in FLOATS and old not in [*FLOATS, "i8"]:
            return self.cast(self.cast(name, old, "i8"), "i8", new)
        if new in FLOATS and "f32" not in (old, new):
            return self.cast(self.cast(name, old, "f32"), "f32", new)
        grows = width(new) > width(old)
        if old in FLOATS:
            op = "extf" if grows else "truncf"
        else:
            op = "sitofp" if new in FLOATS else "extsi" if grows else "trunci"
        return self.define(f"arith.{op} {name} : {old} to {new}")

    def adopt(self, name, element, top=0):
        """Converts a scalar, and scales a float to a size of at most 2."""
        top = top if element in FLOATS else 128
        name = self.cast(name, element, self.element)
        if self.element in FLOATS and top > 2:
            name = self.arith("mul", name, 2.0 ** (1 - math.ceil(math.log2(top))))
        return name

    def read(self, value):
        return self.adopt(self.argument(value.element), value.element, value.contents.top)

    def end(self, *results):
        """Each result comes with its type."""
        names, types = zip(*results, strict=True)
        lines = [f"^bb0({join(self.arguments)}):", *self.lines]
        return "\n".join([*lines, f"linalg.yield {join(names)} : {join(types)}"])
