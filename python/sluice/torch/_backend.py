"""The function that `torch.compile` calls for each graph that it captures."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch import Tensor
from torch._dynamo.backends.common import aot_autograd
from torch._guards import TracingContext
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

import sluice

from ._decompositions import get_decompositions
from ._partition import compile_supported
from ._program import Settings, get_sluice_name
from ._report import note_fallback
from ._views import simplify_views


def _find_tensors(nodes: Iterable[Node]) -> list[Tensor]:
    values = tree_leaves([node.meta.get("example_value") for node in nodes])
    return [value for value in values if isinstance(value, Tensor)]


def _needs_gradients(graph: GraphModule) -> bool:
    """Whether autograd tracks anything that `graph` computes."""
    computed = [node for node in graph.graph.nodes if node.op != "placeholder"]
    return torch.is_grad_enabled() and any(t.requires_grad for t in _find_tensors(computed))


def _choose_settings(tensors: Sequence[Tensor], options: Mapping[str, Any]) -> Settings:
    """The device is the one in `options`, or else the one where the tensors are."""
    places = sorted({tensor.device for tensor in tensors}, key=lambda d: (d.type == "cpu", str(d)))
    rest = dict(options)
    name = rest.pop("device", None) or (get_sluice_name(places[0]) if places else "cpu")
    device = sluice.Device(name)
    # A bad option must not pass for an unsupported op.
    if rest:
        sluice.compile("func.func @main() { return }", device, **rest)
    same = f"{device.type}:{device.index or 0}"
    return Settings(device, next((d for d in places if get_sluice_name(d) == same), None), rest)


def backend(
    graph: GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """Compiles `graph` for inference. `options` has `device`, and keywords of `sluice.compile`.
    Every `mode` gives the same code."""
    settings = _choose_settings(_find_tensors(graph.graph.nodes), options or {})
    # Dynamo compiles again when the mode, or what requires a gradient, changes.
    if _needs_gradients(graph):
        note_fallback("a whole graph", "it needs gradients; for inference, use torch.no_grad()")
        return graph.forward

    def compile_aten(aten_graph: GraphModule, _: Sequence[Any]) -> Callable[..., Any]:
        simplify_views(aten_graph)
        weights = TracingContext.get().fw_metadata.static_input_indices
        return make_boxed_func(compile_supported(aten_graph, weights, settings).forward)

    return aot_autograd(fw_compiler=compile_aten, decompositions=get_decompositions())(
        graph, inputs
    )
