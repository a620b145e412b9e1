"""Compiles execution tests and benchmark kernels to objects, and writes their table and data."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "Execution" / "Inputs"))

import numpy as np  # noqa: E402
from programs import linalg_cases  # noqa: E402

# isort: split
from case import element_type  # noqa: E402

# The functions of bench/vulkan-kernels.mlir, and the shapes that they take.
KERNELS = {
    "bias_gelu": [(2048, 1024), (1024,)],
    "softmax": [(4096, 512)],
    "matmul": [(512, 512), (512, 512)],
}
MAX_CASE_BYTES = 1 << 20


class Packer:
    def __init__(self):
        self.data, self.sources, self.calls, self.rows = bytearray(), [], [], []

    def describe(self, array, store):
        shape = ", ".join(map(str, array.shape)) or "0"
        row = (
            f"{{SLUICE_{element_type(array).upper()}, {array.ndim}, {{{shape}}}, {len(self.data)}}}"
        )
        self.data += array.tobytes() if store else b""
        return row

    def add(self, name, text, entry, inputs, extents=(), expected=(), tolerance=0):
        """A case with nothing `expected` is timed, and has one result."""
        function = f"program{len(self.sources)}"
        self.sources.append((function, text, entry))
        arguments = [f"in + {i}" for i in range(len(inputs))] + list(map(str, extents))
        arguments += [f"out + {i}" for i in range(len(expected) or 1)]
        self.calls.append(
            f'#include "{function}.h"\n'
            f"static int32_t call_{function}(SluiceDevice *device, const SluiceArray *in, "
            f"SluiceArray *out) {{ return {function}(device, {', '.join(arguments)}); }}\n"
        )
        arrays = [self.describe(np.asarray(x), bool(expected)) for x in [*inputs, *expected]]
        self.rows.append(
            f'{{"{name}", call_{function}, {tolerance}, {int(not expected)}, {len(inputs)}, '
            f"{len(expected)}, {{{', '.join(arrays)}}}}},\n"
        )

    def write(self, folder, target):
        def compile_one(source):
            function, text, entry = source
            command = ["sluice-compile", "-", f"--target={target}", f"--entry={entry}"]
            command += ["--emit=object", f"--name={function}", "-o", folder / f"{function}.o"]
            subprocess.run(command, input=text, text=True, check=True)

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(compile_one, self.sources))
        (folder / "data").write_bytes(self.data)
        (folder / "Cases.c").write_text(
            f'#include "Case.h"\n{"".join(self.calls)}'
            f"const Case kCases[] = {{\n{''.join(self.rows)}}};\n"
            f"const size_t kCaseCount = {len(self.rows)};\n"
        )


def is_packed(case):
    size = sum(np.asarray(x).nbytes for x in [*case.inputs, *case.expected])
    return not case.memrefs and size <= MAX_CASE_BYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="pack one case in this many")
    options = parser.parse_args()

    packer = Packer()
    variants = [
        (case, dynamic)
        for case in filter(is_packed, linalg_cases())
        for dynamic in [False, True][: 1 + case.dynamic]
    ]
    for case, dynamic in variants[:: options.every]:
        text, extents = case.instantiate(dynamic)
        name = f"{'dynamic' if dynamic else 'static'}-{case.name}"
        packer.add(name, text, "main", case.inputs, extents, case.expected, case.tolerance)
    text = (HERE.parent.parent / "bench" / "vulkan-kernels.mlir").read_text()
    for name, shapes in KERNELS.items():
        packer.add(name, text, name, [np.empty(shape, np.float32) for shape in shapes])
    packer.write(options.folder, options.target)


if __name__ == "__main__":
    main()
