"""Writes a workload as a frontend would: one linalg op on tensors for each primitive."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .ops import Ops, Tensor
from .workloads import Workload

# A size, or the name of the value that holds it.
Shape = tuple[int | str, ...]


def get_type(shape: Shape) -> str:
    return f"tensor<{''.join(f'{n}x' if isinstance(n, int) else '?x' for n in shape)}f32>"


@dataclass(frozen=True)
class Value:
    writer: "Writer"
    name: str
    shape: Shape
    # Whether it has an element for each row, and so broadcasts along the last axis.
    is_per_row: bool = False

    def __str__(self) -> str:
        return f"{self.name} : {get_type(self.shape)}"

    def __add__(self, other: "Value | float") -> "Value":
        return self.writer.map("arith.addf", self, other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self.writer.map("arith.subf", self, other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self.writer.map("arith.mulf", self, other)

    def __truediv__(self, other: "Value | float") -> "Value":
        return self.writer.map("arith.divf", self, other)

    def __matmul__(self, other: "Value") -> "Value":
        zeros = self.writer.fill((*self.shape[:-1], other.shape[-1]), 0)
        op = "linalg.matmul" if len(self.shape) == 2 else "linalg.batch_matmul"
        return self.writer.call(op, [self, other], zeros, f"-> {get_type(zeros.shape)}")

    def swapaxes(self, first: int, second: int) -> "Value":
        order = list(range(len(self.shape)))
        order[first], order[second] = second, first
        empty = self.writer.empty(tuple(self.shape[axis] for axis in order))
        return self.writer.call("linalg.transpose", [self], empty, f"permutation = {order}")

    def reshape(self, *shape: int | str) -> "Value":
        """Splits the last of two axes, or joins the last two of three."""
        op = f"tensor.collapse_shape {self.name} [[0], [1, 2]]"
        if len(shape) == 3:
            sizes = ", ".join(map(str, shape))
            op = f"tensor.expand_shape {self.name} [[0], [1, 2]] output_shape [{sizes}]"
        return self.writer.define(f"{op} : {get_type(self.shape)} into {get_type(shape)}", shape)


class Writer(Ops):
    def __init__(self) -> None:
        self.lines: list[str] = []

    def emit(self, op: str) -> str:
        name = f"%{len(self.lines)}"
        self.lines.append(f"  {name} = {op}\n")
        return name

    def define(self, op: str, shape: Shape) -> Value:
        return Value(self, self.emit(op), shape)

    def scalar(self, value: int | float | str) -> str:
        """Takes a number, or the name of an index."""
        if isinstance(value, str):
            integer = self.emit(f"arith.index_cast {value} : index to i64")
            return self.emit(f"arith.sitofp {integer} : i64 to f32")
        return self.emit(f"arith.constant 0x{struct.pack('>f', value).hex()} : f32")

    def empty(self, shape: Shape) -> Value:
        sizes = ", ".join(n for n in shape if isinstance(n, str))
        return self.define(f"tensor.empty({sizes}) : {get_type(shape)}", shape)

    def fill(self, shape: Shape, value: float) -> Value:
        operands = f"ins({self.scalar(value)} : f32) outs({self.empty(shape)})"
        return self.define(f"linalg.fill {operands} -> {get_type(shape)}", shape)

    def call(self, op: str, inputs: Sequence[Value], output: Value, tail: str) -> Value:
        names = ", ".join(x.name for x in inputs)
        types = ", ".join(get_type(x.shape) for x in inputs)
        return self.define(f"{op} ins({names} : {types}) outs({output}) {tail}", output.shape)

    def map(self, op: str, x: Value, other: Value | float | str | None = None) -> Value:
        """Applies a scalar op to each element of `x`, and of `other` once it is broadcast."""
        loops = [f"d{i}" for i in range(len(x.shape))]
        inputs, indices, operands = [x], [loops], "%a"
        if isinstance(other, Value):
            rank = len(other.shape)
            inputs.append(other)
            indices.append(loops[:rank] if other.is_per_row else loops[-rank:])
            operands += ", %b"
        elif other is not None:
            operands += f", {self.scalar(other)}"
        maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(i)})>" for i in [*indices, loops])
        kinds = ", ".join(['"parallel"'] * len(loops))
        arguments = "".join(f"%{name}: f32, " for name in "ab"[: len(inputs)])
        result = self.call(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], iterator_types = [{kinds}]}}",
            inputs,
            self.empty(x.shape),
            f"{{\n  ^bb0({arguments}%out: f32):\n    %y = {op} {operands} : f32\n"
            f"    linalg.yield %y : f32\n  }} -> {get_type(x.shape)}",
        )
        return replace(result, is_per_row=x.is_per_row)

    def apply(self, function: str, x: Tensor) -> Tensor:
        if function == "copy":
            return self.call("linalg.copy", [x], self.empty(x.shape), f"-> {get_type(x.shape)}")
        if function == "relu":
            return self.map("arith.maximumf", x, 0.0)
        return self.map(f"math.{function}", x)

    def reduce_rows(self, function: str, x: Tensor) -> Tensor:
        if function == "mean":
            return self.map("arith.divf", self.reduce_rows("sum", x), x.shape[-1])
        op, start = ("maximumf", float("-inf")) if function == "max" else ("addf", 0)
        output, axis = self.fill(x.shape[:-1], start), len(x.shape) - 1
        result = self.call(f"linalg.reduce {{ arith.{op} }}", [x], output, f"dimensions = [{axis}]")
        return replace(result, is_per_row=True)


def write_linalg(workload: Workload) -> str:
    writer = Writer()
    arguments = []
    for i, axes in enumerate(workload.axes.lower().split()):
        is_open = [workload.is_dynamic and axis in workload.open_axes for axis in axes]
        shape = ["?" if flag else workload.sizes[a] for a, flag in zip(axes, is_open, strict=True)]
        for position, size in enumerate(shape):
            if size == "?":
                index = writer.emit(f"arith.constant {position} : index")
                op = f"tensor.dim %arg{i}, {index} : {get_type(tuple(shape))}"
                shape[position] = writer.emit(op)
        arguments.append(Value(writer, f"%arg{i}", tuple(shape)))
    result = workload.function(writer, *arguments)
    head = f"func.func @main({', '.join(map(str, arguments))}) -> {get_type(result.shape)}"
    return f"{head} {{\n{''.join(writer.lines)}  return {result}\n}}\n"
