"""Finds the programs that fusion changes, so that the others need not be compiled both ways."""

import subprocess

SEPARATOR = "\n// -----\n"


def optimize(*flags, text=""):
    run = subprocess.run(
        ["sluice-opt", *flags], input=text, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    return run


def prepare(programs, target, fuse):
    """Each program as the conversion to `target` gets it."""
    flag = f"--sluice-pipeline=target={target} fuse={fuse}"
    listing = optimize(flag, "--dump-pass-pipeline").stderr
    passes = listing[listing.index("builtin.module(") : listing.index("convert-sluice-to-")]
    flag = f"--pass-pipeline={' '.join(passes.split()).rstrip(',')})"
    text = SEPARATOR.join(programs)
    output = optimize(flag, "--split-input-file", "--mlir-disable-threading", text=text).stdout
    modules = output.split(SEPARATOR)
    assert len(modules) == len(programs)
    return modules


def changed_by_fusion(programs, target):
    """Says for each program whether the fuser makes a difference to it."""
    fused, unfused = (prepare(programs, target, fuse) for fuse in ("true", "false"))
    return [a != b for a, b in zip(fused, unfused, strict=True)]
