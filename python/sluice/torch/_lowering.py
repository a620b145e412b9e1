"""From a graph of ATen ops to linalg on tensors, through torch-mlir."""

import contextlib
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

from torch.fx import GraphModule
from torch_mlir import _mlir_libs, ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras.fx_importer import FxImporter

# Its passes crash or never end on some graphs, so they run in a process of their own.
_TOOL = Path(_mlir_libs.__file__).with_name("torch-mlir-opt")
_PIPELINE = (
    "builtin.module(torchdynamo-export-to-torch-backend-pipeline"
    "{backend-legal-ops=aten.flatten.using_ints,aten.unflatten.int},"
    "torch-backend-to-linalg-on-tensors-backend-pipeline)"
)


class UnsupportedError(Exception):
    """A graph has to run in PyTorch. The message says why."""


def summarize(error: Exception | str) -> str:
    """The first diagnostic in `error`, without its location."""
    text = str(error).strip()
    found = re.search(r"error: (?:\S+:\d+:\d+: |unknown: )?(.+)", text)
    return (found[1] if found else text.partition("\n")[0])[:200]


def _get_seconds(graph: GraphModule) -> int:
    """Of processor time, so a busy machine changes nothing. It is many times what is usual."""
    return 5 + len(graph.graph.nodes) // 10


def _run_passes(module: str, seconds: int) -> str:
    with subprocess.Popen(
        [_TOOL, f"--pass-pipeline={_PIPELINE}", "--mlir-disable-threading"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
        cwd="/",
        encoding="utf-8",
        errors="replace",
    ) as child:
        # It waits for its input meanwhile. The process's own limits may be lower already.
        for kind, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_CPU, seconds)):
            with contextlib.suppress(OSError):
                resource.prlimit(child.pid, kind, (most, most))
        output, errors = child.communicate(module)
    if output and child.returncode == 0:
        return output
    if child.returncode in (-signal.SIGKILL, -signal.SIGXCPU):
        raise UnsupportedError(f"torch-mlir was stopped, with a limit of {seconds} seconds")
    if child.returncode < 0:
        raise UnsupportedError(f"torch-mlir crashes on it: {signal.strsignal(-child.returncode)}")
    raise UnsupportedError(f"torch-mlir cannot lower it: {summarize(errors)}")


def to_linalg(graph: GraphModule) -> str:
    """Gives a module whose `main` takes the graph's placeholders. It is text, because torch-mlir
    has an MLIR of its own."""
    context = ir.Context()
    context.enable_multithreading(False)
    torch_dialect.register_dialect(context)
    importer = FxImporter(context=context)
    try:
        importer.import_stateless_graph(graph.graph)
    # The importer reports what it lacks with exceptions of every kind.
    except Exception as error:
        raise UnsupportedError(f"torch-mlir cannot lower it: {summarize(error)}") from error
    # The custom form would verify the module here.
    module = importer.module.operation.get_asm(print_generic_op_form=True)
    return _run_passes(module, _get_seconds(graph))
