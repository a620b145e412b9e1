"""What is measured, and its inputs and expected result."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from .ops import NumPyOps, Ops, Tensor

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Workload:
    name: str
    function: Callable[..., Tensor]
    # For each argument a letter for each axis, and the size that each letter stands for.
    # An argument whose first axis is a capital holds weights.
    axes: str
    sizes: Mapping[str, int]
    # Sluice's time may be this multiple of the fastest peer's.
    target: float = 1
    is_memory_bound: bool = False
    # The sizes of the awkward variant, and the axes that the dynamic one leaves open.
    awkward_sizes: Mapping[str, int] = field(default_factory=dict)
    open_axes: str = ""
    is_dynamic: bool = False

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [tuple(self.sizes[axis] for axis in axes.lower()) for axes in self.axes.split()]

    @property
    def work(self) -> int:
        """Proportional to the elements or the multiplications, among a workload's variants."""
        return math.prod(self.sizes.values())

    def get_variants(self) -> list["Workload"]:
        variants = [replace(self, name=f"{self.name}-dynamic", is_dynamic=True)]
        if self.awkward_sizes:
            variants.append(replace(self, name=f"{self.name}-awkward", sizes=self.awkward_sizes))
        return variants

    def get_copy(self) -> "Workload":
        """A copy that reads and writes as many bytes. The result is as large as argument 0."""
        elements = sum(map(math.prod, [*self.shapes, self.shapes[0]]))
        return Workload(f"{self.name}-copy", copy, "n", {"n": elements // 2})

    def make_inputs(self) -> list[Floats]:
        generator = np.random.default_rng(0)
        return [
            generator.standard_normal(shape, np.float32)
            / math.sqrt(shape[0] if axes[0].isupper() else 1)
            for axes, shape in zip(self.axes.split(), self.shapes, strict=True)
        ]

    def compute_reference(self, inputs: list[Floats]) -> NDArray[np.float64]:
        return np.asarray(self.function(NumPyOps(), *(x.astype(np.float64) for x in inputs)))


def copy(ops: Ops, x: Tensor) -> Tensor:
    return ops.apply("copy", x)


def gelu(ops: Ops, x: Tensor, bias: Tensor, residual: Tensor) -> Tensor:
    return ops.gelu_tanh(x + bias) + residual


def softmax(ops: Ops, x: Tensor) -> Tensor:
    return ops.softmax(x)


def layer_norm(ops: Ops, x: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    return ops.layer_norm(x, gain, shift, 1e-5)


def mlp(ops: Ops, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    return ops.apply("relu", x @ u) @ v


def bert(ops: Ops, x: Tensor, *parameters: Tensor) -> Tensor:
    pairs = zip(parameters[::2], parameters[1::2], strict=True)
    query, key, value, output, first_norm, up, down, second_norm = pairs
    q, k, v = (
        ops.dense(x, *pair).reshape(x.shape[0], 12, 64).swapaxes(0, 1)
        for pair in (query, key, value)
    )
    context = ops.attend(q, k, v).swapaxes(0, 1).reshape(*x.shape)
    middle = ops.layer_norm(ops.dense(context, *output) + x, *first_norm, 1e-12)
    inner = ops.gelu(ops.dense(middle, *up))
    return ops.layer_norm(ops.dense(inner, *down) + middle, *second_norm, 1e-12)


def on_rows(function: Callable[..., Tensor], axes: str, rows: int, columns: int) -> Workload:
    return Workload(
        function.__name__,
        function,
        axes,
        {"r": rows, "c": columns},
        target=0.8,
        is_memory_bound=True,
        awkward_sizes={"r": 1000, "c": 769},
        open_axes="rc",
    )


WORKLOADS = [
    on_rows(gelu, "rc c rc", 2048, 1024),
    on_rows(softmax, "rc", 4096, 512),
    on_rows(layer_norm, "rc c c", 4096, 768),
    Workload(
        "mlp",
        mlp,
        "sf Fi If",
        {"s": 128, "f": 768, "i": 3072},
        target=1.1,
        awkward_sizes={"s": 127, "f": 769, "i": 3071},
        open_axes="sfi",
    ),
    Workload(
        "bert",
        bert,
        "sf Ff f Ff f Ff f Ff f f f Fi i If f f f",
        {"s": 128, "f": 768, "i": 3072},
        target=1.1,
        open_axes="s",
    ),
]
