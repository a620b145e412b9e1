"""Usage: equal_layers.py BENCH

Compares the statistics of a stack of the benchmark's encoder layers with those of one layer.
"""

import json
import subprocess
import sys
from dataclasses import replace

sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
from peers.linalg import write_linalg  # noqa: E402
from peers.workloads import WORKLOADS  # noqa: E402

LAYERS = 12
layer = next(workload for workload in WORKLOADS if workload.name == "bert")
tokens, *parameters = layer.axes.split()


def stack(ops, x, *weights):
    for start in range(0, len(weights), len(parameters)):
        x = layer.function(ops, x, *weights[start : start + len(parameters)])
    return x


def count(workload):
    command = ["sluice-compile", "-", "--target=cpu", "--stats"]
    return json.loads(subprocess.check_output(command, input=write_linalg(workload), text=True))


one = count(layer)
many = count(replace(layer, function=stack, axes=" ".join([tokens, *parameters * LAYERS])))
assert many["launches"] == LAYERS * one["launches"], (one, many)
assert many["kernels"] == one["kernels"], (one, many)
