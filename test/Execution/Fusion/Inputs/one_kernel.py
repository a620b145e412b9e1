"""Checks that each fusion pattern is one kernel, and allocates nothing but its result."""

import argparse
import itertools
import json
import site
from pathlib import Path

import numpy as np

site.addsitedir(str(Path(__file__).parents[2] / "Inputs"))
site.addsitedir(str(Path(__file__).parents[2] / "Linalg" / "Inputs"))
import patterns
from batch import Batch


def check(case, dynamic, target, source, compiler):
    source.write_text(case.instantiate(dynamic)[0])
    flags = [f"--target={target}", "--fuse", "--stats", "--emit=llvm", "-o", f"{source}.ll"]
    status, output = compiler.run(source, *flags)
    assert status == 0, output
    stats = json.loads(output)
    seen = [stats[key] for key in ("launches", "peak_bytes", "dynamic_allocations")]
    wanted = [1, 0, 1] if dynamic else [1, case.expected[0].nbytes, 0]
    assert seen == wanted, f"{case.name}, {dynamic=}, {target}: {stats}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a file to replace")
    parser.add_argument("--static", nargs="*", default=[], metavar="TARGET")
    parser.add_argument("--dynamic", nargs="*", default=[], metavar="TARGET")
    options = parser.parse_args()

    with np.errstate(all="ignore"):
        cases = list(patterns.memory_bound())
    with Batch("sluice-compile") as compiler:
        for dynamic, targets in [(False, options.static), (True, options.dynamic)]:
            for case, target in itertools.product(cases, targets):
                check(case, dynamic, target, options.scratch, compiler)


if __name__ == "__main__":
    main()
