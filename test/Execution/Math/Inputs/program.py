"""Runs elementwise ops through sluice-run, all in one program."""

import re
import subprocess
from dataclasses import dataclass

import numpy as np
from ml_dtypes import bfloat16

FLOATS = {"f16": np.float16, "bf16": bfloat16, "f32": np.float32, "f64": np.float64}
INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
NAMES = {np.dtype(dtype): name for name, dtype in (FLOATS | INTEGERS | {"i1": bool}).items()}


@dataclass
class Kernel:
    op: str
    operands: list
    result: np.dtype
    body: str = ""

    def tensor(self, dtype):
        return f"tensor<{len(self.operands[0])}x{NAMES[np.dtype(dtype)]}>"

    def generic(self, index):
        elements = [NAMES[operand.dtype] for operand in self.operands]
        names = ["%x", "%y"][: len(elements)]
        body = self.body or f"%r = math.{self.op} {', '.join(names)} : T"
        body = body.replace("T", elements[0]).replace("U", elements[-1])
        result, element = self.tensor(self.result), NAMES[np.dtype(self.result)]
        return f"""
  %empty{index} = tensor.empty() : {result}
  %out{index} = linalg.generic {{
      indexing_maps = [{", ".join(["affine_map<(i) -> (i)>"] * (len(names) + 1))}],
      iterator_types = ["parallel"]}}
      ins({", ".join(f"{name}{index}" for name in names)} :
          {", ".join(self.tensor(operand.dtype) for operand in self.operands)})
      outs(%empty{index} : {result}) {{
  ^bb0({", ".join(map("{}: {}".format, names, elements))}, %unused: {element}):
    {body}
    linalg.yield %r : {element}
  }} -> {result}"""


def write_program(kernels):
    arguments = ", ".join(
        f"%{name}{i}: {kernel.tensor(operand.dtype)}"
        for i, kernel in enumerate(kernels)
        for name, operand in zip("xy", kernel.operands, strict=False)
    )
    results = ", ".join(kernel.tensor(kernel.result) for kernel in kernels)
    return f"""func.func @main({arguments}) -> ({results}) {{
{"".join(kernel.generic(i) for i, kernel in enumerate(kernels))}
  return {", ".join(f"%out{i}" for i in range(len(kernels)))} : {results}
}}"""


def expand(program):
    """Applies the portable expansion, and checks that only what a shader has is left."""
    command = ["sluice-opt", "--sluice-internal-expand-portable-math", "--cse"]
    expanded = subprocess.check_output(command, input=program, text=True)
    native = {"absf", "absi", "ceil", "copysign", "ctpop", "floor", "roundeven", "rsqrt", "sqrt"}
    left = set(re.findall(r"math\.(\w+)", expanded)) - native
    left |= set(re.findall(r"\b(?:remf|index|call|memref)\b", expanded))
    if "f64" not in program:
        left |= set(re.findall(r"\bf64\b", expanded))
    assert not left, f"the expansion has {left}"
    return expanded


def roughen(program):
    """Makes the arithmetic about as bad as Vulkan allows.

    Quotients and square roots move by up to 2 ULP, chosen by their own last bits, and all
    subnormal results become zero.
    """

    def replace(match):
        result, operation, op, real = match.groups()
        info = np.finfo(FLOATS[real])
        v, word = f"%rough{result[1:]}_", f"i{info.bits}"
        lines = [f"{v}0 = {operation} : {real}"]
        if op in ("arith.divf", "math.sqrt"):
            lines += [
                f"{v}bits = arith.bitcast {v}0 : {real} to {word}",
                f"{v}five = arith.constant 5 : {word}",
                f"{v}two = arith.constant 2 : {word}",
                f"{v}noise = arith.remui {v}bits, {v}five : {word}",
                f"{v}low = arith.subi {v}bits, {v}two : {word}",
                f"{v}sum = arith.addi {v}low, {v}noise : {word}",
                f"{v}moved = arith.bitcast {v}sum : {word} to {real}",
                f"{v}was = math.isnormal {v}0 : {real}",
                f"{v}is = math.isnormal {v}moved : {real}",
                f"{v}both = arith.andi {v}was, {v}is : i1",
                f"{v}1 = arith.select {v}both, {v}moved, {v}0 : {real}",
            ]
        value = lines[-1].split()[0]
        lines += [
            f"{v}zero = arith.constant 0.0 : {real}",
            f"{v}least = arith.constant {1 << info.nmant:#x} : {real}",
            f"{v}size = math.absf {value} : {real}",
            f"{v}tiny = arith.cmpf olt, {v}size, {v}least : {real}",
            f"{v}signed = math.copysign {v}zero, {value} : {real}",
            f"{result} = arith.select {v}tiny, {v}signed, {value} : {real}",
        ]
        return "\n".join(lines)

    ops = r"arith\.(?:add|sub|mul|div)f|math\.sqrt"
    rough, count = re.subn(rf"(%\w+) = (({ops}) [^:]*) : (f32|f64)", replace, program)
    assert count > 0
    return rough


def run(program, kernels, folder, flags):
    """Gives each kernel's result."""
    folder.mkdir(parents=True)
    (folder / "main.mlir").write_text(program)
    command = ["sluice-run", "main.mlir", *flags]
    for i, kernel in enumerate(kernels):
        for name, operand in zip("xy", kernel.operands, strict=False):
            np.save(folder / f"{name}{i}.npy", operand)
            command.append(f"--input={name}{i}.npy")
        command.append(f"--output=out{i}.npy")
    subprocess.run(command, cwd=folder, check=True)
    return [np.load(folder / f"out{i}.npy").view(k.result) for i, k in enumerate(kernels)]
