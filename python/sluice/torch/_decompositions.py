"""How compound ATen ops become the simple ones that torch-mlir lowers and Sluice fuses."""

import functools
import math
from collections.abc import Callable, Sequence
from types import NotImplementedType
from typing import Any

import torch
from torch import Tensor
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from . import _special_values

aten = torch.ops.aten


def _widen(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """torch-mlir's own finds the mean twice, once in f64."""
    axes = list(range(x.dim() - len(shape), x.dim()))
    wide = _widen(x)
    mean = wide.mean(axes, keepdim=True)
    centred = wide - mean
    scale = torch.rsqrt((centred * centred).mean(axes, keepdim=True) + epsilon)
    y = centred * scale
    y = y if weight is None else y * weight
    y = y if bias is None else y + bias
    return y.to(x.dtype), mean, scale


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, Tensor] | NotImplementedType:
    """Unlike PyTorch's own, this has all its scaling and masking in the softmax's kernel."""
    if dropout_p != 0 or key.size(-3) != query.size(-3):
        return NotImplemented
    scores = _widen(query) @ _widen(key).transpose(-2, -1)
    scores = scores * (1 / math.sqrt(query.size(-1)) if scale is None else scale)
    if is_causal:
        rows, columns = (torch.arange(n, device=query.device) for n in scores.shape[-2:])
        attn_mask = columns <= rows[:, None]
    if attn_mask is not None:
        is_mask = attn_mask.dtype == torch.bool
        scores = torch.where(attn_mask, scores, -math.inf) if is_mask else scores + attn_mask
    # A row that is all masked gives zeros. Any other has a sum of at least 1.
    top = scores.amax(-1, keepdim=True).clamp(min=torch.finfo(scores.dtype).min)
    powers = (scores - top).exp()
    total = powers.sum(-1, keepdim=True)
    result = ((powers / total.clamp(min=1)) @ _widen(value)).to(query.dtype)
    # Later views rely on the layout that PyTorch's kernel gives.
    return result.transpose(1, 2).contiguous().transpose(1, 2), (total.log() + top).squeeze(-1)


@functools.cache
def get_decompositions() -> dict[Any, Callable[..., Any]]:
    table: dict[Any, Callable[..., Any]] = dict(get_decomposition_table())
    table.update(_special_values.DECOMPOSITIONS)
    table[aten.native_layer_norm.default] = _layer_norm
    table[aten._scaled_dot_product_flash_attention_for_cpu.default] = _attention
    return table
