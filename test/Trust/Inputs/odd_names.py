"""Compiles and runs with names that a shell or a linker would act on."""

import os
import subprocess
import sys
from pathlib import Path

SHELL = """a b;$(. decoy)`. decoy`|'"&*,é"""


def run(*command, **variables):
    return subprocess.run(
        command, env=os.environ | variables, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


text = Path(sys.argv[1]).read_text()
# What a C compiler would read in place of the word `@options`.
Path("options").write_text("--no-such-option")

for name in SHELL, "100%", "-options", "@options":
    folder = Path(f"{name}.d")
    folder.mkdir()
    source = folder.absolute() / name
    source.write_text(text)
    # The name is the library's soname, and starts the path of each temporary file.
    compile_to = ["sluice-compile", source, "--emit=shared", f"-o={name}"]
    run(*compile_to, "--target=hip", TMPDIR=str(folder))
    assert f"soname: [{name}]" in run("readelf", "--dynamic", f"./{name}") or name == SHELL
    assert list(folder.iterdir()) == [folder / name]

flags = ["--device=cpu", "--input=2xi32=1,2", f"--trace={SHELL}.json", f"--cache-dir={SHELL}.cache"]
assert run("sluice-run", f"{SHELL}.d/{SHELL}", *flags) == "2xi32=2,4\n"

# A function's name is part of its kernels' file names, and of the C header.
Path("entry.mlir").write_text(text.replace("@main", r'@"../up\0A#error */"'))
run("sluice-compile", "entry.mlir", "--target=cpu", "--emit=kernels", "-o=kernels/inner")
assert [path.name for path in Path("kernels").iterdir()] == ["inner"]
assert len(list(Path("kernels/inner").iterdir())) == 1
run("sluice-compile", "entry.mlir", "--target=cpu", "--emit=object", "-o=entry.o")
assert "int32_t entry____up__error___(" in Path("entry.h").read_text()
assert "#error" not in Path("entry.h").read_text()
