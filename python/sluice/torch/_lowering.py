"""From a graph of ATen ops to linalg on tensors, through torch-mlir."""

import re

from torch.fx import GraphModule
from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras.fx_importer import FxImporter
from torch_mlir.passmanager import PassManager

# The package's own driver would swap sys.stderr, and leave a file behind at each failure.
_PIPELINE = (
    "builtin.module(torchdynamo-export-to-torch-backend-pipeline"
    "{backend-legal-ops=aten.flatten.using_ints,aten.unflatten.int},"
    "torch-backend-to-linalg-on-tensors-backend-pipeline)"
)


class UnsupportedError(Exception):
    """A graph has to run in PyTorch. The message says why."""


def summarize(error: Exception) -> str:
    """The first diagnostic in `error`, without its location."""
    text = str(error).strip()
    found = re.search(r"error: (?:\S+:\d+:\d+: |unknown: )?(.+)", text)
    return (found[1] if found else text.partition("\n")[0])[:200]


def to_linalg(graph: GraphModule) -> str:
    """Gives a module whose `main` takes the graph's placeholders. It is text, because torch-mlir
    has an MLIR of its own."""
    context = ir.Context()
    context.enable_multithreading(False)
    torch_dialect.register_dialect(context)
    importer = FxImporter(context=context)
    try:
        importer.import_stateless_graph(graph.graph)
        PassManager.parse(_PIPELINE, context).run(importer.module.operation)
    # The importer reports what it lacks with exceptions of every kind.
    except Exception as error:
        raise UnsupportedError(f"torch-mlir cannot lower it: {summarize(error)}") from error
    return str(importer.module)
