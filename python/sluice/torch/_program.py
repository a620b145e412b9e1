"""A graph that Sluice has compiled, as a function on PyTorch's tensors."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule

import sluice

from ._lowering import UnsupportedError, summarize, to_linalg
from ._weights import get_buffer


def get_sluice_name(device: torch.device) -> str:
    # PyTorch built for ROCm calls its devices cuda.
    kind = "hip" if device.type == "cuda" and torch.version.hip else device.type
    return f"{kind}:{device.index or 0}"


@dataclass(frozen=True)
class Settings:
    device: sluice.Device
    # PyTorch's name for the same device, if the graph has tensors there.
    shared: torch.device | None
    # Keywords for `sluice.compile`.
    options: Mapping[str, Any]


def compile_graph(graph: GraphModule, settings: Settings) -> sluice.Executable:
    text = to_linalg(graph)
    try:
        return sluice.compile(text, device=settings.device, **settings.options)
    except sluice.CompileError as error:
        raise UnsupportedError(f"Sluice cannot compile it: {summarize(error)}") from error


def _get_dense_order(example: Tensor) -> list[int] | None:
    """The dimensions of `example` from the outermost in memory, unless that is their own order."""
    order = list(example.dim_order())
    dense = torch._prims_common.is_non_overlapping_and_dense_or_false(example)
    return order if dense and not example.is_contiguous() else None


def _overlap(left: Tensor, right: Tensor) -> bool:
    """For dense tensors."""
    return -right.nbytes < right.data_ptr() - left.data_ptr() < left.nbytes


class Program(torch.nn.Module):
    """Takes the graph's placeholders, and returns what its output node does."""

    def __init__(self, graph: GraphModule, is_weight: Sequence[bool], settings: Settings) -> None:
        super().__init__()
        self.executable = compile_graph(graph, settings)
        self.settings = settings
        placeholders = graph.graph.find_nodes(op="placeholder")
        self.weights = [
            (number, node.meta["val"].device == settings.shared)
            for number, node in enumerate(placeholders)
            if is_weight[number]
        ]
        self.activations = [
            number
            for number, node in enumerate(placeholders)
            if not is_weight[number] and isinstance(node.meta["val"], Tensor)
        ]
        returned = graph.graph.output_node().args[0]
        self.returns_one = isinstance(returned, torch.fx.Node)
        outputs = [returned] if self.returns_one else returned
        examples = [node.meta["val"] for node in outputs]
        varying = {placeholders[number] for number in self.activations}
        for node in graph.graph.nodes:
            if not varying.isdisjoint(node.all_input_nodes):
                varying.add(node)
        self.may_be_weight = [node not in varying for node in outputs]
        self.layouts = [(example.device, _get_dense_order(example)) for example in examples]

    def get_stream(self) -> contextlib.AbstractContextManager[object]:
        shared = self.settings.shared
        if shared is None or shared.type != "cuda":
            return contextlib.nullcontext()
        handle = torch.cuda.current_stream(shared).cuda_stream
        return sluice.Stream.from_handle(handle, self.settings.device)

    def to_torch(
        self, result: sluice.Buffer, device: torch.device, order: list[int] | None
    ) -> Tensor:
        tensor = torch.from_dlpack(result if device == self.settings.shared else result.to("cpu"))
        if order is None:
            return tensor.contiguous().to(device)
        # Ops that follow may rely on the layout that PyTorch would have given.
        return torch.empty_permuted(tensor.shape, order, dtype=tensor.dtype, device=device).copy_(
            tensor
        )

    def forward(self, *inputs: Tensor | int) -> Tensor | tuple[Tensor, ...]:
        with self.get_stream():
            arguments: list[Any] = list(inputs)
            device = str(self.settings.device)
            for number, is_there in self.weights:
                arguments[number] = get_buffer(arguments[number], device, is_there)
            for number in self.activations:
                arguments[number] = arguments[number].detach()
            results = self.executable(*arguments)
            buffers = results if isinstance(results, tuple) else [results]
            tensors: list[Tensor] = []
            for buffer, layout, may_be_weight in zip(
                buffers, self.layouts, self.may_be_weight, strict=True
            ):
                tensor = self.to_torch(buffer, *layout)
                # Equal values may have one buffer, but PyTorch's tensors can be written.
                is_shared = may_be_weight or any(_overlap(tensor, other) for other in tensors)
                tensors.append(tensor.clone() if is_shared else tensor)
        return tensors[0] if self.returns_one else tuple(tensors)
