"""Views of dynamic shapes, in the forms that torch-mlir lowers well.

It guesses which dimensions a dynamic `view` merges, and can guess wrong: it takes the second of
[?, ?, 384] to be 1 on the way to [?, 384]. PyTorch's symbolic sizes say which they are.
"""

import itertools
import operator
from collections.abc import Iterator, Sequence

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.node import Argument, Target

aten = torch.ops.aten
Shape = Sequence[int | torch.SymInt]


def _are_equal(left: Shape, right: Shape) -> bool:
    return len(left) == len(right) and all(
        statically_known_true(a == b) for a, b in zip(left, right, strict=True)
    )


def _match_groups(source: Shape, result: Shape) -> Iterator[tuple[slice, slice]]:
    """Cuts both shapes into the shortest runs that have the same number of elements."""
    left, right = (
        list(itertools.accumulate(shape[:-1], operator.mul)) for shape in (source, result)
    )
    first = second = 0
    for i, j in itertools.product(range(len(left)), range(len(right))):
        if i >= first and j >= second and statically_known_true(left[i] == right[j]):
            yield slice(first, i + 1), slice(second, j + 1)
            first, second = i + 1, j + 1
    yield slice(first, len(source)), slice(second, len(result))


def _spell_out(view: Node) -> Node:
    """Flattens and unflattens one group of dimensions at a time."""
    tensor, sizes = view.args
    assert isinstance(tensor, Node)
    assert isinstance(sizes, Sequence)
    shape = view.meta["val"].shape

    def append(op: Target, source: Node, value: object, *rest: Argument) -> Node:
        node = view.graph.call_function(op, (source, *rest))
        node.meta["val"] = value
        return node

    def name_inferred_size(
        source: Node, axis: int, parts: list[Argument], values: Shape
    ) -> list[Argument]:
        """torch-mlir would take a -1 literally."""
        if -1 not in parts:
            return parts
        left = source.meta["val"].shape[axis]
        size = append(aten.sym_size.int, source, left, axis)
        for part, value in zip(parts, values, strict=True):
            if part != -1:
                left //= value
                size = append(operator.floordiv, size, left, part)
        return [size if part == -1 else part for part in parts]

    with view.graph.inserting_before(view), view.meta["val"].fake_mode:
        for old, new in reversed(list(_match_groups(tensor.meta["val"].shape, shape))):
            if old.stop - old.start > 1:
                value = tensor.meta["val"].flatten(old.start, old.stop - 1)
                tensor = append(aten.flatten.using_ints, tensor, value, old.start, old.stop - 1)
            if new.stop - new.start > 1:
                value = tensor.meta["val"].unflatten(old.start, shape[new])
                parts = [
                    n if isinstance(n, int) else s
                    for n, s in zip(shape[new], sizes[new], strict=True)
                ]
                parts = name_inferred_size(tensor, old.start, parts, shape[new])
                tensor = append(aten.unflatten.int, tensor, value, old.start, parts)
    return tensor


def _drop_empty_parts(cat: Node) -> None:
    """A model's cache starts as an empty tensor, which would keep the op in PyTorch."""
    parts, dtype = cat.args[0], cat.meta["val"].dtype
    kept = [part for part in parts if not statically_known_true(part.meta["val"].numel() == 0)]
    if any(part.meta["val"].dtype == dtype for part in kept):
        cat.update_arg(0, kept)


def simplify_views(graph: GraphModule) -> None:
    for cat in graph.graph.find_nodes(op="call_function", target=aten.cat.default):
        _drop_empty_parts(cat)
    for node in list(graph.graph.nodes):
        if node.target not in (aten.view.default, aten.expand.default, aten.slice.Tensor):
            continue
        source = node.all_input_nodes[0]
        before, after = source.meta["val"].shape, node.meta["val"].shape
        if _are_equal(before, after):
            node.replace_all_uses_with(source)
        elif node.target is aten.view.default and not all(
            isinstance(n, int) for n in (*before, *after)
        ):
            node.replace_all_uses_with(_spell_out(node))
    graph.graph.eliminate_dead_code()
    graph.recompile()
