"""Compiles every execution test's program for a target, and runs a checker on each kernel.

Kernels with the same bytes are checked once. The checker gets the file as its last argument, and
must exit with 0.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from batch import Batch
from programs import all_programs


def run(command):
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=600)
    assert result.returncode == 0, f"{shlex.join(command)}\n{result.stdout}{result.stderr}"


def check(program, options, batch, passed):
    """Adds the contents of the program's kernels to `passed`. A failure keeps its files."""
    folder = options.scratch / program.name
    folder.mkdir(parents=True)
    source = folder / "main.mlir"
    source.write_text(program.text)
    command = ["sluice-compile", str(source), f"--entry={program.entry}", "--stats"]
    command += [f"--target={options.target}", "--emit=kernels", "-o", str(folder / "kernels")]
    status, output = batch.run(*command[1:])
    assert status == 0, f"{shlex.join(command)}\n{output}"
    count = json.loads(output.splitlines()[-1])["kernels"]
    kernels = sorted((folder / "kernels").iterdir())
    assert len(kernels) == count, f"{len(kernels)} files for {count} kernels"
    for kernel in kernels:
        if (contents := kernel.read_bytes()) not in passed:
            run([*options.checker, str(kernel)])
            passed.add(contents)
    shutil.rmtree(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a folder to replace with the programs' files")
    parser.add_argument("checker", nargs="+", help="the command, after --")
    parser.add_argument("--target", required=True)
    parser.add_argument("--only", default="", help="check the programs whose names contain this")
    options = parser.parse_intermixed_args()
    shutil.rmtree(options.scratch, ignore_errors=True)

    programs = [program for program in all_programs() if options.only in program.name]
    passed, failures = set(), 0
    with Batch("sluice-compile") as batch:
        for program in programs:
            try:
                check(program, options, batch, passed)
            except AssertionError as error:
                print(f"FAILED {program.name}: {error}", flush=True)
                failures += 1
    print(f"{len(passed)} kernels passed; {failures} of {len(programs)} programs failed")
    sys.exit(0 if passed and not failures else 1)


if __name__ == "__main__":
    main()
