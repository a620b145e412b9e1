"""XLA, through jax."""

import time
from functools import partial
from pathlib import Path

import jax

from .ops import NumPyOps, Tensor
from .peer import Call, Peer
from .workloads import Floats, Workload

SETTINGS: dict[str, dict[str, str | int]] = {
    "default": {},
    "512-bit vectors": {"xla_cpu_prefer_vector_width": 512},
}


class JaxOps(NumPyOps):
    def apply(self, function: str, x: Tensor) -> Tensor:
        return getattr(jax.nn if function == "relu" else jax.lax, function)(x)


def lower(workload: Workload, arrays: list[Tensor]) -> Tensor:
    return jax.jit(partial(workload.function, JaxOps())).lower(*arrays)


def run(function: Tensor, arrays: list[Tensor]) -> Tensor:
    return function(*arrays).block_until_ready()


class XLA(Peer):
    def __init__(self, threads: int, cache: Path) -> None:
        # It starts a thread for each core that the process may use.
        super().__init__(threads, cache)
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        jax.config.update("jax_enable_compilation_cache", False)

    def describe(self) -> str:
        return f"XLA (jax {jax.__version__})"

    def compile(self, workload: Workload, inputs: list[Floats]) -> dict[str, Call]:
        arrays = jax.device_put(inputs, may_alias=False)
        return {
            name: partial(run, lower(workload, arrays).compile(options), arrays)
            for name, options in SETTINGS.items()
        }

    def time_first_result(self, workload: Workload) -> float:
        """Starts from StableHLO, so that tracing is not counted."""
        jax.clear_caches()
        arrays = jax.block_until_ready(jax.device_put(workload.make_inputs(), may_alias=False))
        lowered = lower(workload, arrays)
        start = time.perf_counter_ns()
        run(lowered.compile(), arrays)
        return time.perf_counter_ns() - start
