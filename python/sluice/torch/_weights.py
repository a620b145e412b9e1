"""Weights, as buffers on the devices that use them."""

import ctypes
import weakref
import zlib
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
    of a host tensor are compared too. It counts none at all to an inference tensor."""
    if not tensor.is_cpu or tensor.numel() == 0:
        return object() if tensor.is_inference() else tensor._version
    address = tensor.data_ptr()
    reach = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    extent = (reach + 1) * tensor.itemsize
    if tensor.is_inference():
        return zlib.crc32((ctypes.c_char * extent).from_address(address))
    length = min(extent, _SAMPLE_BYTES)
    starts = (0, (extent - length) // 2, extent - length)
    return tensor._version, [ctypes.string_at(address + start, length) for start in starts]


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
