"""Runs programs as plain loops, with MLIR's own tools and no code of Sluice's."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
from case import DTYPES
from writers import DEVICE_MEMORY, SLUICE_ONLY, UPSTREAM_ONLY, join

PASSES = [
    "one-shot-bufferize=copy-before-write",
    "convert-linalg-to-loops",
    "expand-strided-metadata",
    "lower-affine",
    "convert-scf-to-cf",
    "convert-to-llvm",
    "reconcile-unrealized-casts",
]


def transfer(call, buffer, memref, array):
    """Reads all of `buffer` from standard input, or writes it to standard output."""
    return f"""{buffer}_at = memref.extract_aligned_pointer_as_index {buffer} : {memref} -> index
        {buffer}_fd = arith.constant {int(call == "write")} : i32
        {buffer}_size = arith.constant {array.nbytes} : index
        call @{call}({buffer}_fd, {buffer}_at, {buffer}_size) : (i32, index, index) -> index"""


def read_argument(name, kind, array):
    if kind == "index":
        yield f"{name} = arith.constant {array} : index"
        return
    memref = kind.replace("tensor<", "memref<")
    sizes = []
    for axis, (size, spelled) in enumerate(zip(array.shape, kind.split("x"), strict=False)):
        if spelled.endswith("?"):
            sizes.append(f"{name}_{axis}")
            yield f"{sizes[-1]} = arith.constant {size} : index"
    buffer = name if memref == kind else f"{name}_in"
    yield f"{buffer} = memref.alloc({join(sizes)}) : {memref}"
    yield transfer("read", buffer, memref, array)
    if memref != kind:
        yield f"{name} = bufferization.to_tensor {buffer} restrict : {memref} to {kind}"


def write_result(value, kind, array):
    if kind.startswith("memref"):
        yield transfer("write", value.name, kind, array)
        return
    # A copy, since bufferization.to_buffer would only cast a slice to the identity layout.
    shaped = "x".join([*map(str, array.shape), value.element])
    tensor, memref, name = f"tensor<{shaped}>", f"memref<{shaped}>", value.name
    yield f"{name}_sized = tensor.cast {name} : {kind} to {tensor}"
    yield f"{name}_out = memref.alloc() : {memref}"
    yield f"""bufferization.materialize_in_destination {name}_sized in writable {name}_out
        : ({tensor}, {memref}) -> ()"""
    yield transfer("write", f"{name}_out", memref, array)


def run_upstream(programs, folder):
    """The results of all `programs`."""
    lines = [f"func.func private @{call}(i32, index, index) -> index" for call in ("read", "write")]
    lines.append("func.func @main() {")
    inputs, results = [], []
    for program in programs:
        for name, kind, array in program.arguments:
            lines += read_argument(name, kind, array)
            inputs += [array.tobytes()] * (kind != "index")
        lines += [
            line.removeprefix(UPSTREAM_ONLY)
            for line in program.lines
            if not line.endswith(SLUICE_ONLY)
        ]
        for x in program.results:
            results.append(np.empty([extent.size for extent in x.extents], DTYPES[x.element]))
            lines += write_result(x, program.type(x), results[-1])
    source, lowered = folder / "upstream.mlir", folder / "lowered.mlir"
    source.write_text("\n".join([*lines, "return", "}"]).replace(DEVICE_MEMORY, ""))
    subprocess.run(["mlir-opt", source, *(f"--{x}" for x in PASSES), "-o", lowered], check=True)

    runner = Path(shutil.which("mlir-runner")).resolve()
    library = runner.parents[1] / "lib" / "libmlir_c_runner_utils.so"
    command = [runner, lowered, "-O0", "--entry-point-result=void", f"--shared-libs={library}"]
    # Files, since a pipe may move less than a call asks for.
    data, output = folder / "upstream.in", folder / "upstream.out"
    data.write_bytes(b"".join(inputs))
    with data.open() as stdin, output.open("w") as stdout:
        subprocess.run(command, stdin=stdin, stdout=stdout, check=True)
    with output.open("rb") as stream:
        return [np.frombuffer(stream.read(x.nbytes), x.dtype).reshape(x.shape) for x in results]
