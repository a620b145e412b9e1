"""PyTorch, eager and through Inductor. Both use its own fused layers."""

import os
from functools import partial
from pathlib import Path

import torch
from torch.nn import functional

from .ops import Ops, Tensor
from .peer import Call, Peer
from .workloads import Floats, Workload


class TorchOps(Ops):
    def apply(self, function: str, x: Tensor) -> Tensor:
        return getattr(torch, "clone" if function == "copy" else function)(x)

    def reduce_rows(self, function: str, x: Tensor) -> Tensor:
        return getattr(torch, "amax" if function == "max" else function)(x, -1, keepdim=True)

    def gelu_tanh(self, x: Tensor) -> Tensor:
        return functional.gelu(x, approximate="tanh")

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def softmax(self, x: Tensor) -> Tensor:
        return torch.softmax(x, -1)

    def layer_norm(self, x: Tensor, gain: Tensor, shift: Tensor, epsilon: float) -> Tensor:
        return functional.layer_norm(x, gain.shape, gain, shift, epsilon)

    def dense(self, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        return torch.addmm(bias, x, weights)

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        # Its fused kernel needs a batch axis.
        return functional.scaled_dot_product_attention(q[None], k[None], v[None])[0]


def upload(inputs: list[Floats]) -> list[Tensor]:
    # Cloned, so that they are aligned as PyTorch likes.
    return [torch.from_numpy(array).clone() for array in inputs]


class Eager(Peer):
    def __init__(self, threads: int, cache: Path) -> None:
        super().__init__(threads, cache)
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)

    def describe(self) -> str:
        return f"PyTorch {torch.__version__} ({torch.backends.cpu.get_cpu_capability()})"

    def compile(self, workload: Workload, inputs: list[Floats]) -> dict[str, Call]:
        return {"default": partial(workload.function, TorchOps(), *upload(inputs))}


class Inductor(Eager):
    def __init__(self, threads: int, cache: Path) -> None:
        super().__init__(threads, cache)
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache / "inductor")
        # Its pool of compiling processes would not be stopped with this one.
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

    def describe(self) -> str:
        from torch._inductor.cpu_vec_isa import pick_vec_isa

        # If its trial compilation fails, Inductor says nothing and emits scalar code.
        used, present = str(pick_vec_isa()), torch.backends.cpu.get_cpu_capability()
        if present.startswith("AVX") and present.lower() not in used:
            raise SystemExit(f"Inductor would use {used} on a processor that has {present}")
        return f"Inductor ({used})"

    def compile(self, workload: Workload, inputs: list[Floats]) -> dict[str, Call]:
        function = torch.compile(workload.function, fullgraph=True, dynamic=False)
        return {"default": partial(function, TorchOps(), *upload(inputs))}
