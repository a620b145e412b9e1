"""Compiles MLIR for a device, and calls it on DLPack arrays.

f = sluice.compile(mlir_text, device="vulkan")
with sluice.Stream("vulkan", priority=-1):
    y = f(x)
print(y.numpy())
"""

from ._errors import (
    CompileError,
    CompileWarning,
    Error,
    ExecutionError,
    InvalidArgumentError,
    OutOfMemoryError,
    SyncWarning,
    UnavailableError,
)

try:
    from . import _sluice
except ImportError as _error:
    if "libMLIR" not in str(_error) and "libLLVM" not in str(_error):
        raise
    raise ImportError(
        f"Sluice needs the shared libraries of LLVM 22 and MLIR 22, and found this: {_error}. "
        "On Debian, run `apt-get install libmlir-22 libllvm22`. If they are in a folder of their "
        "own, add it to LD_LIBRARY_PATH.",
        name=__name__,
    ) from None

from ._device_module import DeviceModule, get_device_module
from ._device_module import module_of_type as _module_of_type
from ._sluice import (
    Buffer,
    Device,
    Event,
    Executable,
    Parameter,
    Stream,
    compile,
    device_types,
    empty,
    from_dlpack,
    get_num_threads,
    get_sync_debug_mode,
    load,
    load_plugins,
    set_mtia_library,
    set_num_threads,
    set_sync_debug_mode,
)
from ._trace import trace

__version__ = _sluice.__version__

cpu = _module_of_type("cpu")
cuda = _module_of_type("cuda")
hip = _module_of_type("hip")
mtia = _module_of_type("mtia")
vulkan = _module_of_type("vulkan")
rocm = hip


def __getattr__(name: str) -> DeviceModule:
    """The module of a plugin's device type."""
    if not name.startswith("_") and name in device_types():
        return _module_of_type(name)
    raise AttributeError(f"module 'sluice' has no attribute {name!r}")


__all__ = [
    "Buffer",
    "CompileError",
    "CompileWarning",
    "Device",
    "DeviceModule",
    "Error",
    "Event",
    "Executable",
    "ExecutionError",
    "InvalidArgumentError",
    "OutOfMemoryError",
    "Parameter",
    "Stream",
    "SyncWarning",
    "UnavailableError",
    "compile",
    "cpu",
    "cuda",
    "device_types",
    "empty",
    "from_dlpack",
    "get_device_module",
    "get_num_threads",
    "get_sync_debug_mode",
    "hip",
    "load",
    "load_plugins",
    "mtia",
    "rocm",
    "set_mtia_library",
    "set_num_threads",
    "set_sync_debug_mode",
    "trace",
    "vulkan",
]
