"""Checks that each fusion pattern is one kernel, and allocates nothing but its result."""

import argparse
import json
import site
import subprocess
from pathlib import Path

import numpy as np

site.addsitedir(str(Path(__file__).parents[2] / "Linalg" / "Inputs"))
import patterns


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", help="a file to replace")
    parser.add_argument("--static", nargs="*", default=[], metavar="TARGET")
    parser.add_argument("--dynamic", nargs="*", default=[], metavar="TARGET")
    options = parser.parse_args()

    with np.errstate(all="ignore"):
        cases = list(patterns.memory_bound())
    for dynamic, targets in [(False, options.static), (True, options.dynamic)]:
        for case in cases:
            text, _ = case.instantiate(dynamic)
            for target in targets:
                command = ["sluice-compile", "-", f"--target={target}", "--fuse", "--stats"]
                command += ["--emit=llvm", "-o", options.scratch]
                stats = json.loads(subprocess.check_output(command, input=text, text=True))
                seen = [stats[key] for key in ("launches", "peak_bytes", "dynamic_allocations")]
                wanted = [1, 0, 1] if dynamic else [1, case.expected[0].nbytes, 0]
                assert seen == wanted, f"{case.name}, {dynamic=}, {target}: {stats}"


if __name__ == "__main__":
    main()
