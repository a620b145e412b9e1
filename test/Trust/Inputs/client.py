"""Uses the Python package in a folder of decoys."""

import os
import sys
from array import array
from pathlib import Path

import sluice

sluice.set_mtia_library("libsluice_mtia_sim.so")
available = {name for name in sluice.device_types() if getattr(sluice, name).is_available()}
assert available >= {"cpu", "mtia", "vulkan"}
assert "cuda" in available or "not taken from the working" in sluice.cuda.unavailable_reason()
assert sluice.compile(Path(sys.argv[1]), "cpu")(array("d", [0] * 16)).shape == (16,)

# One relative path means another library in another folder.
models = []
for folder in "double", "../square":
    os.chdir(folder)
    models.append(sluice.load("model.so", "cpu"))
results = [array("i", [0, 0]) for _ in models]
for model, result in zip(models, results, strict=True):
    sluice.from_dlpack(result).copy_(model(array("i", [3, 5])))
assert results == [array("i", [6, 10]), array("i", [9, 25])], results
