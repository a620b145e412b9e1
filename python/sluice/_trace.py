"""Traces that Perfetto opens."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from . import _sluice


@contextmanager
def trace(path: str | PathLike[str], *, max_bytes: int = 0) -> Iterator[None]:
    """Traces what all threads do within a `with`, whose end waits for that and writes the file.

    `max_bytes` bounds the memory that the trace takes. 0 leaves that to SLUICE_TRACE_SIZE.
    """
    _sluice.start_trace(path, max_bytes)
    try:
        yield
    finally:
        _sluice.stop_trace()
