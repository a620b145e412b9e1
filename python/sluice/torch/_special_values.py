"""Decompositions of the ops that torch-mlir gets wrong for NaN, infinity or zero.

Each gives `NotImplemented` for integers, which torch-mlir then lowers itself.
"""

import functools
from collections.abc import Callable
from types import NotImplementedType
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten
_Compare = Callable[[Tensor, Tensor], Tensor]
_Reduce = Callable[..., Tensor]


def _as_tensor(value: Tensor | float, like: Tensor) -> Tensor:
    if isinstance(value, Tensor):
        return value.to(like.dtype)
    return torch.scalar_tensor(value, dtype=like.dtype, device=like.device)


def _on_floats(function: _Compare) -> Callable[..., Tensor | NotImplementedType]:
    """Gives `function` two tensors of the result's type, if that is a float."""

    def promoted(x: Tensor, y: Tensor | float) -> Tensor | NotImplementedType:
        dtype = torch.result_type(x, y)
        if not dtype.is_floating_point or not isinstance(x, Tensor):
            return NotImplemented
        x = x.to(dtype)
        return function(x, _as_tensor(y, x))

    return promoted


def _choose(is_better: _Compare) -> Callable[..., Tensor | NotImplementedType]:
    return _on_floats(lambda x, y: torch.where(is_better(x, y) | x.isnan(), x, y))


def _clamp(x: Tensor, min: float | None = None, max: float | None = None) -> Tensor:
    for bound, is_past in ((min, torch.lt), (max, torch.gt)):
        if bound is not None:
            x = x.to(torch.result_type(x, bound))
            limit = _as_tensor(bound, x)
            x = torch.where(is_past(x, limit), limit, x)
    return x


def _clamp_by_tensors(x: Tensor, min: Tensor | None = None, max: Tensor | None = None) -> Tensor:
    x = x if min is None else torch.maximum(x, min)
    return x if max is None else torch.minimum(x, max)


def _locate(
    reduce: _Reduce, x: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | NotImplementedType:
    """The first NaN, or else the first of the best."""
    if not x.is_floating_point():
        return NotImplemented
    best = reduce(x, () if dim is None else dim, keepdim=True)
    return ((x == best) | x.isnan()).int().argmax(dim, keepdim)


def _reduce_and_locate(
    reduce: _Reduce, x: Tensor, dim: int, keepdim: bool = False
) -> tuple[Tensor, Tensor] | NotImplementedType:
    where = _locate(reduce, x, dim, keepdim)
    return (reduce(x, dim, keepdim), where) if isinstance(where, Tensor) else NotImplemented


def _fmod(x: Tensor, y: Tensor) -> Tensor:
    """torch-mlir's own goes through the quotient, which is not exact."""
    size = x.abs().remainder(y.abs())
    return torch.where(x < 0, -size, size)


def _floor_divide(x: Tensor, y: Tensor) -> Tensor:
    """As in Python, where 1 // 0.1 is 9 although 1 / 0.1 rounds to 10."""
    rest = _fmod(x, y)
    quotient = (x - rest) / y
    quotient = torch.where((rest != 0) & ((rest < 0) != (y < 0)), quotient - 1, quotient)
    return torch.where(y == 0, x / y, quotient.round())


def _divide(
    x: Tensor, y: Tensor | float, *, rounding_mode: str | None
) -> Tensor | NotImplementedType:
    return _on_floats(_floor_divide)(x, y) if rounding_mode == "floor" else NotImplemented


def _reciprocal(x: Tensor) -> Tensor:
    """torch-mlir's own fails on zero."""
    x = x.to(torch.result_type(x, 1.0))
    return _as_tensor(1, x) / x


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten.argmax.default: functools.partial(_locate, torch.amax),
    aten.argmin.default: functools.partial(_locate, torch.amin),
    aten.clamp.default: _clamp,
    aten.clamp.Tensor: _clamp_by_tensors,
    aten.div.Scalar_mode: _divide,
    aten.div.Tensor_mode: _divide,
    # torch-mlir takes a value to equal itself.
    aten.eq.Tensor: _on_floats(lambda x, y: ~(x != y)),
    # It compares with a number in f64, and folds that wrongly for a constant.
    **{
        getattr(aten, name).Scalar: _on_floats(getattr(torch, name))
        for name in ("eq", "ge", "gt", "le", "lt", "ne")
    },
    aten.fmod.Scalar: _on_floats(_fmod),
    aten.fmod.Tensor: _on_floats(_fmod),
    aten.hardtanh.default: lambda x, min_val=-1, max_val=1: _clamp(x, min_val, max_val),
    aten.max.dim: functools.partial(_reduce_and_locate, torch.amax),
    aten.maximum.default: _choose(torch.gt),
    aten.min.dim: functools.partial(_reduce_and_locate, torch.amin),
    aten.minimum.default: _choose(torch.lt),
    aten.reciprocal.default: _reciprocal,
}
