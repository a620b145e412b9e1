"""Which ops of a graph go to Sluice.

torch-mlir has no list of what it lowers, so a graph is first tried whole. If that fails, each kind
of op in it is tried alone.
"""

import operator
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import OperatorSupportBase
from torch.fx.passes.utils.fuser_utils import fuse_as_graphmodule
from torch.utils._pytree import tree_leaves

from . import _report
from ._lowering import UnsupportedError
from ._program import Program, Settings, compile_graph

_DTYPES = {
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.bool, torch.int8, torch.int16, torch.int32, torch.int64),
}
_TAGS = {
    torch.Tag.nondeterministic_seeded: "it draws from PyTorch's random numbers",
    torch.Tag.data_dependent_output: "the host needs its result",
    torch.Tag.dynamic_output_shape: "the shape of its result depends on data",
}
aten = torch.ops.aten


def _get_tensors(node: Node) -> list[Tensor]:
    return [value for value in tree_leaves(node.meta.get("val")) if isinstance(value, Tensor)]


def _mishandles_nan(node: Node) -> bool:
    """A max pool's indices are wrong, and in one case its values."""
    name = str(node.target)
    gives_indices = any(user.args[1:] == (1,) and user.users for user in node.users)
    return "max_pool" in name and (gives_indices or "adaptive_max_pool3d" in name)


def _find_obstacle(node: Node) -> str | None:
    """Why `node` must stay in PyTorch even if it compiles."""
    for tensor in (t for n in (node, *node.all_input_nodes) for t in _get_tensors(n)):
        if tensor.dtype not in _DTYPES or tensor.layout != torch.strided:
            return (
                f"Sluice has no {tensor.dtype if tensor.layout == torch.strided else tensor.layout}"
            )
        # torch-mlir divides by their sizes.
        if any(isinstance(size, int) and size == 0 for size in tensor.shape):
            return "it has an empty tensor"
    target = node.target
    if not isinstance(target, torch._ops.OpOverload):
        return None
    if target._schema.is_mutable or target.overloadpacket in (
        aten.as_strided,
        aten.as_strided_scatter,
    ):
        return "it works on a tensor's storage"
    if _mishandles_nan(node):
        return "torch-mlir passes over NaN in it"
    # Only a mask makes the shape of an index op depend on data.
    if target is aten.index.Tensor and all(
        tensor.dtype != torch.bool for n in node.all_input_nodes[1:] for tensor in _get_tensors(n)
    ):
        return None
    return next((reason for tag, reason in _TAGS.items() if tag in target.tags), None)


def _describe(node: Node) -> str:
    """The same for ops that differ only in the sizes of their tensors."""

    def describe_input(source: Node) -> str:
        return str([(tensor.dtype, tensor.dim()) for tensor in _get_tensors(source)])

    return f"{node.target}{map_arg((node.args, node.kwargs), describe_input)}"


class _Support(OperatorSupportBase):
    def __init__(self, graph: GraphModule, settings: Settings) -> None:
        self.graph, self.settings = graph, settings
        self.trials: dict[str, str | None] = {}

    def try_alone(self, node: Node) -> str | None:
        parts = [user for user in node.users if user.target is operator.getitem]
        try:
            compile_graph(
                fuse_as_graphmodule(self.graph, [node, *parts], "trial")[0], self.settings
            )
        except UnsupportedError as error:
            return str(error)
        return None

    def is_node_supported(self, submodules: Mapping[str, torch.nn.Module], node: Node) -> bool:
        if node.op != "call_function":
            return False
        if node.target is operator.getitem:
            return self.is_node_supported(submodules, node.all_input_nodes[0])
        obstacle = _find_obstacle(node)
        # Arithmetic on sizes, and checks of them, are the host's.
        if obstacle is None and not _get_tensors(node):
            return False
        if obstacle is None:
            kind = _describe(node)
            if kind not in self.trials:
                self.trials[kind] = self.try_alone(node)
            obstacle = self.trials[kind]
        if obstacle is not None:
            _report.note_fallback(str(node.target), obstacle)
        return obstacle is None


def _could_be_whole(graph: GraphModule) -> bool:
    def is_tensor(node: object) -> bool:
        return isinstance(node, Node) and isinstance(node.meta.get("val"), Tensor)

    returned = graph.graph.output_node().args[0]
    return (
        bool(returned)
        and all(map(is_tensor, returned))
        and not any(map(_find_obstacle, graph.graph.nodes))
    )


def compile_supported(
    graph: GraphModule, weights: Sequence[int], settings: Settings
) -> torch.nn.Module:
    """Gives what computes `graph`, in Sluice as far as possible. `weights` are the numbers of the
    placeholders that seldom change."""
    placeholders = graph.graph.find_nodes(op="placeholder")
    weight_nodes = {placeholders[number] for number in weights}

    def compile_part(part: GraphModule, inputs: Sequence[object]) -> Program:
        program = Program(part, [node in weight_nodes for node in inputs], settings)
        _report.current.programs += 1
        return program

    if _could_be_whole(graph):
        try:
            return compile_part(graph, placeholders)
        except UnsupportedError:
            pass

    partitioner = CapabilityBasedPartitioner(
        graph, _Support(graph, settings), allows_single_node_partition=True
    )
    partitioner.fuse_partitions(partitioner.propose_partitions())
    for call in graph.graph.nodes:
        if call.op != "call_module":
            continue
        part = graph.get_submodule(call.target)
        try:
            graph.set_submodule(call.target, compile_part(part, call.args))
        except UnsupportedError as error:
            for node in part.graph.nodes:
                if node.op == "call_function":
                    _report.note_fallback(str(node.target), f"with its neighbours, {error}")
    graph.recompile()
    return graph
