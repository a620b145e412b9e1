"""Configures the tests that are files with RUN lines."""

import importlib.util
import os
import platform
import shlex
import sys
from pathlib import Path

import lit.formats

config.name = "Sluice"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "Unit"]
config.test_source_root = str(Path(config.sluice_source_dir, "test"))
config.test_exec_root = str(Path(config.sluice_binary_dir, "test"))

config.environment["PATH"] = os.pathsep.join(
    [
        str(Path(config.sluice_binary_dir, "bin")),
        config.llvm_tools_dir,
        config.environment["PATH"],
    ]
)
config.environment["FILECHECK_OPTS"] = "--enable-var-scope"

config.substitutions += [
    ("%{python}", shlex.quote(sys.executable)),
    ("%{mlir_include}", shlex.quote(config.mlir_include_dirs)),
    ("%{source}", shlex.quote(config.sluice_source_dir)),
    ("%{build}", shlex.quote(config.sluice_binary_dir)),
]

config.available_features.add(platform.machine())
if all(map(importlib.util.find_spec, ["numpy", "ml_dtypes"])):
    config.available_features.add("numpy")
if importlib.util.find_spec("mpmath"):
    config.available_features.add("mpmath")
if {"avx2", "bmi2", "f16c", "fma", "movbe"} <= set(Path("/proc/cpuinfo").read_text().split()):
    config.available_features.add("x86-64-v3")
