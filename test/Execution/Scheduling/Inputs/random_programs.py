"""Usage: random_programs.py SCRATCH RUNS [FLAG]...

Schedules a seeded random program, plans its memory and runs it with sluice-run's FLAGs, under RUNS
seeds of the MTIA simulator. Each result must be the one that NumPy gets by running it in order.
"""

import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np

ROWS, WIDTH = 20, 64
DEVICE = "#sluice.device_memory"
ROW = f"memref<{WIDTH}xi32, {DEVICE}>"
MATRIX = f"memref<{ROWS}x{WIDTH}xi32>"


def make_program(rng, source):
    """Returns the text, and what it makes of `source`."""
    lines = [
        f"func.func @main(%x: {MATRIX}) -> {MATRIX} {{",
        f"%y = memref.alloc() : {MATRIX}",
        "%device = sluice.device.current\n%s = sluice.stream.current %device",
    ]
    result = np.zeros_like(source)
    live = {}

    def view(matrix, row):
        name = f"%v{len(lines)}"
        kind = f"memref<{WIDTH}xi32, strided<[1], offset: {row * WIDTH}>>"
        lines.append(
            f"{name} = memref.subview {matrix}[{row}, 0] [1, {WIDTH}] [1, 1] : {MATRIX} to {kind}"
        )
        return name, kind

    def allocate():
        name = f"%t{len(lines)}"
        lines.append(f"{name} = sluice.alloc %s : {ROW}")
        return name

    def upload():
        row = rng.randrange(ROWS)
        (host, kind), name = view("%x", row), allocate()
        lines.append(f"sluice.copy %s, {host} to {name} : {kind} to {ROW}")
        live[name] = source[row]

    def retire(row):
        name = rng.choice(list(live))
        host, kind = view("%y", row)
        lines.append(f"sluice.copy %s, {name} to {host} : {ROW} to {kind}")
        lines.append(f"sluice.dealloc %s, {name} : {ROW}")
        result[row] = live.pop(name)

    def compute():
        a, b = rng.sample(list(live), 2)
        out = rng.choice(list(live)) if rng.random() < 0.6 else allocate()
        op, function = rng.choice([("add", np.add), ("sub", np.subtract)])
        lines.append(
            f"sluice.dispatch %s {{ linalg.{op} ins({a}, {b} : {ROW}, {ROW}) outs({out} : {ROW}) }}"
        )
        live[out] = function(live[a], live[b])

    # Every row of the result is written, and some twice.
    rows = [*range(ROWS), *rng.sample(range(ROWS), 4)]
    while rows:
        if len(live) < 4:
            upload()
        elif len(live) > 8 or rng.random() < 0.15:
            retire(rows.pop())
        else:
            compute()
    lines += [f"sluice.dealloc %s, {name} : {ROW}" for name in live]
    lines.append(f"sluice.stream.synchronize %s\nreturn %y : {MATRIX}\n}}")
    return "\n".join(lines), result


def main():
    scratch, runs = Path(sys.argv[1]), int(sys.argv[2])
    scratch.mkdir(parents=True, exist_ok=True)
    source = np.random.default_rng(1).integers(-(2**31), 2**31, (ROWS, WIDTH), np.int32)
    np.save(scratch / "x.npy", source)
    output = scratch / "y.npy"

    for run in range(runs):
        text, expected = make_program(random.Random(run), source)
        schedule = f"--sluice-schedule-streams=cost-model=false max-streams={[4, 0, 2][run % 3]}"
        command = ["sluice-opt", schedule, "--sluice-plan-memory", "--sluice-check-races"]
        planned = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        assert planned.returncode == 0 and not planned.stderr, planned.stderr
        assert "wait_event" in planned.stdout and "memref.view" in planned.stdout

        output.unlink(missing_ok=True)
        command = ["sluice-run", "-", f"--input={scratch}/x.npy", f"--output={output}"]
        subprocess.run(
            [*command, *sys.argv[3:]],
            input=planned.stdout,
            text=True,
            env={**os.environ, "SLUICE_MTIA_SIM_SEED": str(run + 1)},
            check=True,
        )
        np.testing.assert_array_equal(np.load(output), expected, strict=True)


if __name__ == "__main__":
    main()
