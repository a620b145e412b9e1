"""Runs random programs with and without fusion, and compares both with upstream's plain loops.

Even seeds give programs on tensors, and odd ones dispatches on memrefs. A batch of them is one
function, since starting the tools takes longer than a program does.
"""

import argparse
import json
import shutil
import site
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

site.addsitedir(str(Path(__file__).parents[2] / "Inputs"))
site.addsitedir(str(Path(__file__).parents[2] / "Linalg" / "Inputs"))
from batch import Batch
from case import FLOATS
from generator import Generator
from upstream import run_upstream
from writers import join


def write_function(programs):
    parameters = join(
        f"{name}: {kind}" for program in programs for name, kind, _ in program.arguments
    )
    names = join(x.name for program in programs for x in program.results)
    types = join(program.type(x) for program in programs for x in program.results)
    lines = [line for program in programs for line in program.lines]
    return "\n".join(
        [f"func.func @main({parameters}) -> ({types}) {{", *lines, f"return {names} : {types}", "}"]
    )


def run(batch, *arguments):
    status, output = batch.run(*arguments)
    assert status == 0, f"{batch.tool} {' '.join(map(str, arguments))}\n{output}"
    return output


def compare(actual, expected, value):
    if actual.dtype == "V2":
        actual = actual.view(expected.dtype)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    tolerance = 0
    if value.element in FLOATS:
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        assert np.isfinite(expected).all(), "the generator let a float grow"
        tolerance = 0 if value.contents.exact else 1e-5
    if tolerance:
        np.testing.assert_allclose(actual, expected, 10 * tolerance, tolerance * value.contents.top)
    else:
        np.testing.assert_array_equal(actual, expected)


def check(seeds, folder, options, runner, compiler):
    """Returns the launches with fusion on and off. A failure keeps its files."""
    folder.mkdir(parents=True)
    programs = [Generator(seed).generate() for seed in seeds]
    source = folder / "main.mlir"
    source.write_text(write_function(programs))
    expected = run_upstream(programs, folder)

    files = []
    for program in programs:
        for name, _, array in program.arguments:
            np.save(folder / f"{name[1:]}.npy", array)
            files.append(f"--input={folder}/{name[1:]}.npy")
    results = [x for program in programs for x in program.results]
    files += [f"--output={folder}/result{number}.npy" for number in range(len(results))]
    flags = [f"--device={options.device}"] + [f"--target={options.target}"] * bool(options.target)
    # A plugin's type is no target.
    kind = options.device.partition(":")[0]
    target = options.target or (kind if kind in ("vulkan", "mtia") else "cpu")

    launches = Counter()
    for fuse in ("true", "false"):
        run(runner, source, f"--fuse={fuse}", *flags, *files)
        for number, (value, wanted) in enumerate(zip(results, expected, strict=True)):
            try:
                compare(np.load(folder / f"result{number}.npy"), wanted, value)
            except AssertionError as error:
                raise AssertionError(f"{value.name} in {folder}, --fuse={fuse}: {error}") from None
        command = [source, f"--fuse={fuse}", f"--target={target}", "--stats", "--emit=llvm"]
        launches[fuse] = json.loads(run(compiler, *command, "-o", folder / "main.ll"))["launches"]
    shutil.rmtree(folder)
    return launches


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a folder to replace with the programs' files")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--target")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--count", type=int, default=8, help="how many programs to run")
    parser.add_argument("--batch", type=int, default=8, help="the programs in one function")
    options = parser.parse_args()
    shutil.rmtree(options.scratch, ignore_errors=True)

    seeds = range(options.seed, options.seed + options.count)
    passes = 0
    launches = {"tensors": Counter(), "memrefs": Counter()}
    with Batch("sluice-run", timeout=600) as runner, Batch("sluice-compile") as compiler:
        for parity, (kind, total) in enumerate(launches.items()):
            own = [seed for seed in seeds if seed % 2 == parity]
            for first in range(0, len(own), options.batch):
                batch = own[first : first + options.batch]
                folder = options.scratch / str(batch[0])
                try:
                    total.update(check(batch, folder, options, runner, compiler))
                    passes += len(batch)
                except (AssertionError, subprocess.CalledProcessError) as error:
                    print(f"FAILED seeds {join(batch)}: {error}\n", flush=True)
            print(f"on {kind}: {total['true']} launches with fusion, {total['false']} without")
    print(f"{passes} of {len(seeds)} programs agree with upstream's loops")
    fused = all(total["true"] < total["false"] for total in launches.values() if total)
    sys.exit(0 if seeds and passes == len(seeds) and fused else 1)


if __name__ == "__main__":
    main()
