"""IREE, given the same text as Sluice."""

import hashlib
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from iree import runtime
from iree.compiler import api

from .linalg import write_linalg
from .ops import Tensor
from .peer import Call, Peer
from .workloads import Floats, Workload

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]
SETTINGS = {
    "O3": ["--iree-opt-level=O3"],
    "data tiling and ukernels": [
        "--iree-opt-level=O3",
        "--iree-opt-data-tiling",
        "--iree-llvmcpu-enable-ukernels=all",
    ],
}


def compile_text(text: str, flags: Sequence[str]) -> bytes:
    session = api.Session()
    session.set_flags(*FLAGS, *flags)
    invocation = session.invocation()
    invocation.enable_console_diagnostics()
    source = api.Source.wrap_buffer(session, text.encode())
    if not invocation.parse_source(source) or not invocation.execute():
        raise SystemExit("IREE could not compile the workload")
    output = api.Output.open_membuffer()
    invocation.output_vm_bytecode(output)
    return bytes(output.map_memory())


class IREE(Peer):
    def __init__(self, threads: int, cache: Path) -> None:
        super().__init__(threads, cache)
        runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
        driver = runtime.get_driver("local-task")
        self.config = runtime.Config(device=driver.create_default_device(allocators=["caching"]))

    def describe(self) -> str:
        return f"IREE {version('iree-base-compiler')}"

    def upload(self, inputs: list[Floats]) -> list[Tensor]:
        return [runtime.asdevicearray(self.config.device, array) for array in inputs]

    def load(self, code: bytes, arrays: list[Tensor]) -> Call:
        module = runtime.VmModule.copy_buffer(self.config.vm_instance, code)
        function = runtime.load_vm_module(module, self.config).main
        return lambda: function(*arrays)

    def compile(self, workload: Workload, inputs: list[Floats]) -> dict[str, Call]:
        text, arrays, calls = write_linalg(workload), self.upload(inputs), {}
        for name, flags in SETTINGS.items():
            key = repr([self.describe(), FLAGS, flags, text])
            path = self.cache / f"{hashlib.sha256(key.encode()).hexdigest()}.vmfb"
            if not path.exists():
                path.write_bytes(compile_text(text, flags))
            calls[name] = self.load(path.read_bytes(), arrays)
        return calls

    def time_first_result(self, workload: Workload) -> float:
        """Uses the default settings, which compile soonest."""
        text, arrays = write_linalg(workload), self.upload(workload.make_inputs())
        start = time.perf_counter_ns()
        self.load(compile_text(text, []), arrays)()
        return time.perf_counter_ns() - start
