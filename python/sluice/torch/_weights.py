"""Weights, as buffers on the devices that use them."""

import ctypes
import weakref
from dataclasses import dataclass, field

from torch import Tensor

import sluice

from . import _report

_SAMPLE_BYTES = 64


@dataclass
class _Weight:
    # Its callback forgets the weight, before another object can have its id.
    reference: weakref.ref[Tensor]
    # By device, what identified the weight when the buffer was made, and the buffer.
    buffers: dict[str, tuple[object, sluice.Buffer]] = field(default_factory=dict)


# By id, since tensors compare by element. All graphs share them.
_weights: dict[int, _Weight] = {}


def _identify_contents(tensor: Tensor) -> object:
    """Differs after an update. PyTorch counts no write through `.data` or NumPy, so a few bytes
    of a host tensor are compared too."""
    version = None if tensor.is_inference() else tensor._version
    if not tensor.is_cpu or not tensor.is_contiguous():
        return version
    length = min(tensor.nbytes, _SAMPLE_BYTES)
    last = tensor.nbytes - length
    starts = (0, last // 2, last)
    return version, [ctypes.string_at(tensor.data_ptr() + start, length) for start in starts]


def get_buffer(weight: Tensor, device: str, is_there: bool) -> sluice.Buffer:
    """`weight` on `device`: itself if it `is_there`, and else a copy that follows its updates."""
    key = id(weight)
    known = _weights.get(key)
    if known is None:
        known = _weights[key] = _Weight(weakref.ref(weight, lambda _: _weights.pop(key, None)))
    state: object = weight.data_ptr(), weight.shape, weight.stride(), weight.dtype
    if not is_there:
        state = state, _identify_contents(weight)
    found = known.buffers.get(device)
    if found is None or found[0] != state:
        buffer = sluice.from_dlpack(weight.detach())
        if not is_there:
            buffer = buffer.to(device)
            _report.current.uploads += 1
        found = known.buffers[device] = state, buffer
    return found[1]


def forget_weights() -> None:
    """Frees the copies of weights on devices. The next call uploads what it needs again."""
    _weights.clear()
