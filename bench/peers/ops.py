"""The operations that workloads are written in, so that each is written once for all."""

import math
from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np

# An array of any library. It has Python's arithmetic operators, `@`, `shape`, `reshape` and
# `swapaxes`.
Tensor: TypeAlias = Any


class Ops(ABC):
    """Builds layers from primitives. A library that has a layer of its own overrides it."""

    @abstractmethod
    def apply(self, function: str, x: Tensor) -> Tensor:
        """`function` is one of copy, erf, exp, relu, rsqrt and tanh."""

    @abstractmethod
    def reduce_rows(self, function: str, x: Tensor) -> Tensor:
        """Takes the max, sum or mean of each row, as something that broadcasts against `x`."""

    def gelu_tanh(self, x: Tensor) -> Tensor:
        inner = (x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)
        return x * 0.5 * (self.apply("tanh", inner) + 1.0)

    def gelu(self, x: Tensor) -> Tensor:
        return x * 0.5 * (self.apply("erf", x * math.sqrt(0.5)) + 1.0)

    def softmax(self, x: Tensor) -> Tensor:
        powers = self.apply("exp", x - self.reduce_rows("max", x))
        return powers / self.reduce_rows("sum", powers)

    def layer_norm(self, x: Tensor, gain: Tensor, shift: Tensor, epsilon: float) -> Tensor:
        centred = x - self.reduce_rows("mean", x)
        variance = self.reduce_rows("mean", centred * centred)
        return centred * self.apply("rsqrt", variance + epsilon) * gain + shift

    def dense(self, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        return x @ weights + bias

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """Each has the axes head, token and feature."""
        return self.softmax(q @ k.swapaxes(1, 2) * q.shape[-1] ** -0.5) @ v


class NumPyOps(Ops):
    def apply(self, function: str, x: Tensor) -> Tensor:
        if function == "erf":
            return np.vectorize(math.erf)(x)
        if function == "relu":
            return np.maximum(x, 0)
        if function == "rsqrt":
            return 1 / np.sqrt(x)
        return getattr(np, function)(x)

    def reduce_rows(self, function: str, x: Tensor) -> Tensor:
        return getattr(x, function)(axis=-1, keepdims=True)
