"""Compiles programs, and reads each kernel's code and description from the lowered module.

As a program, writes the kernels of the lowered module on standard input to standard output: PTX
as it is, and AMD code objects as their metadata and disassembly.
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

CONSTANT = re.compile(r"llvm\.mlir\.global internal constant @([\w.]+)\(\).*?\n  }", re.DOTALL)
STRING = re.compile(r'llvm\.mlir\.global .*?constant @([\w.]+)\("(.*?)"\) ')
FIELD = re.compile(r"llvm\.mlir\.(?:constant\((\d+)|addressof @([\w.]+)|zero : !llvm\.ptr)")


@dataclass
class Kernel:
    name: str
    code: bytes
    # What Kernel.h says a launch passes: "pointer" or "value" for each 8 bytes.
    parameters: list
    workgroup_bytes: int


def run(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{' '.join(map(str, command))} failed:\n{done.stderr}"
    return done.stdout + done.stderr


def unescape(text):
    return re.sub(r"\\(\\|..)", lambda m: r"\x" + m[1].replace("\\", "5c"), text).encode()


def read(module):
    strings = {
        name: unescape(text).decode("unicode_escape").encode("latin-1")
        for name, text in STRING.findall(module)
    }
    constants = {
        match[1]: [int(number) if number else name for number, name in FIELD.findall(match[0])]
        for match in CONSTANT.finditer(module)
    }
    kernels = []
    for symbol in filter(re.compile(r"kernel\.\d+").fullmatch, constants):
        _, _, name, code, size, interface = constants[symbol]
        _, buffers, slots, _, faults, workgroup_bytes, _ = constants[interface]
        assert size == len(strings[code])
        parameters = ["pointer"] * buffers + ["value"] * slots + ["pointer", "value"] * (faults > 0)
        name = strings[name].rstrip(b"\0").decode()
        kernels.append(Kernel(name, strings[code], parameters, workgroup_bytes))
    return kernels


def compile_for(target, programs):
    """The distinct kernels of several programs."""
    pipeline = f"--sluice-pipeline=target={target}"
    text = "\n// -----\n".join(programs)
    lowered = run(
        "sluice-opt", "--split-input-file", "--mlir-disable-threading", pipeline, text=text
    )
    kernels = (kernel for module in lowered.split("// -----") for kernel in read(module))
    return list({kernel.code: kernel for kernel in kernels}.values())


def write_files(kernels, folder):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.hsaco" for number in range(len(kernels))]
    for path, kernel in zip(paths, kernels, strict=True):
        path.write_bytes(kernel.code)
    return paths


def main():
    for kernel in read(sys.stdin.read()):
        if not kernel.code.startswith(b"\x7fELF"):
            print(kernel.code.rstrip(b"\0").decode())
            continue
        with tempfile.TemporaryDirectory() as folder:
            (path,) = write_files([kernel], Path(folder))
            print(run("llvm-readelf", "--file-header", "--notes", path))
            print(run("llvm-objdump", "--disassemble", path))


if __name__ == "__main__":
    main()
