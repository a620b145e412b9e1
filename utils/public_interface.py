"""Lists what programs may rely on, one fact a line.

The facts are so worded that a compatible change only adds lines. Thus a tree keeps a release's
interface if it still gives every line that the release gave.
"""

import ast
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CLANG = ["clang++-22", "-xc++", "-std=c++20", f"-I{ROOT / 'include'}"]

# The C headers, and all that stored objects share with the runtime.
HEADERS = """
#include "sluice-c/Plugin.h"
#include "sluice-c/Sluice.h"
#include "sluice/Runtime/StoredProgram.h"
#define SLUICE_ENTRY_POINT(name, ...) \\
  int32_t sluice_FAMILY_##name(SluiceCall *, const char * __VA_OPT__(,) __VA_ARGS__);
#include "sluice/Runtime/EntryPoints.def"
"""


def capture(*command: str | Path, given: str = "") -> str:
    return subprocess.run(
        command, input=given, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def walk(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node.get("inner", []):
        yield from walk(child)


def list_declarations() -> Iterator[str]:
    """Each {expression} in a fact stands for its value."""
    macros = capture(*CLANG, "-E", "-dM", "-", given=HEADERS)
    for name, value in re.findall(r"(?m)^#define (SLUICE_\w+) (\S.*)", macros):
        is_number = re.fullmatch(r"\d+|INT\w+", value) and not name.endswith("_VERSION")
        yield f"constant {name} = {{{name}}}" if is_number else f"macro {name}"

    tree = capture(*CLANG, "-fsyntax-only", "-Xclang", "-ast-dump=json", "-", given=HEADERS)
    for node in walk(json.loads(tree)):
        kind, name = node.get("kind"), node.get("name", "")
        if not re.match("Sluice|SLUICE_|sluice_", name):
            continue
        if kind == "EnumConstantDecl":
            yield f"constant {name} = {{{name}}}"
        elif kind == "FunctionDecl":
            yield f"function {name}: {node['type']['qualType']}"
        elif kind in ("TypedefDecl", "TypeAliasDecl"):
            yield f"type {name}: {node['type']['qualType']}"
        elif kind == "CXXRecordDecl" and node.get("completeDefinition"):
            fields = [field for field in node["inner"] if field["kind"] == "FieldDecl"]
            if fields[0]["name"] != "size":
                yield f"struct {name} has {{sizeof({name})}} bytes"
            for field in fields:
                offset = f"{{offsetof({name}, {field['name']})}}"
                yield f"field {name}.{field['name']} at {offset}: {field['type']['qualType']}"


def list_c() -> list[str]:
    text = "\n".join(list_declarations())
    hole = re.compile(r"\{(.*?)\}")
    prints = "".join(f'printf("%lld ", (long long)({e}));' for e in hole.findall(text))
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "values")
        source = f"{HEADERS}#include <stdio.h>\nint main() {{ {prints} }}"
        capture(*CLANG, "-o", program, "-", given=source)
        values = iter(capture(program).split())
    return hole.sub(lambda _: next(values), text).splitlines()


def list_files(build: Path) -> Iterator[str]:
    for header in ROOT.glob("include/sluice-c*/*.h"):
        yield f"header {header.relative_to(ROOT / 'include')}"
    for script in build.glob("CMakeFiles/Export/*/*Targets.cmake"):
        for target in re.findall(r"(?m)^add_\w+\((Sluice::\S+)", script.read_text()):
            yield f"cmake {target}"
    for name in "compiler", "mlir_plugin", "mtia_sim", "runtime":
        library = build / "lib" / f"libsluice_{name}.so"
        tables = capture("readelf", "--wide", "--dynamic", "--dyn-syms", library)
        for soname in re.findall(r"\(SONAME\).*\[(.*)\]", tables):
            yield f"soname {soname}"
        for symbol in re.findall(r"(?m) DEFAULT +\d+ ((?:sluice_|mlirGet)\w+)$", tables):
            yield f"symbol {library.name} {symbol}"


def list_options(build: Path) -> Iterator[str]:
    """Flags and passes, with their options and values, as --help indents them."""
    for tool in "sluice-compile", "sluice-opt", "sluice-run":
        is_opt = tool == "sluice-opt"
        flag = option = ""
        for indent, name in re.findall(
            r"(?m)^( +)((?:--?|=)\w[\w-]*)", capture(build / "bin" / tool, "--help")
        ):
            if name.startswith("="):
                words = option + name
            elif is_opt and len(indent) == 8:
                words = option = f"{flag} {name}"
            else:
                words = option = flag = name
            if not is_opt or re.search("sluice(?!-internal)", flag):
                yield f"flag {tool} {words}"


def list_variables() -> Iterator[str]:
    """Those that the docs mention and the code spells as a string."""
    docs = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    for source in [*ROOT.glob("lib/**/*.cpp"), *ROOT.glob("tools/**/*.cpp")]:
        for name in re.findall(r'"([A-Z]+_\w+|CC|HOME)"', source.read_text()):
            if "INTERNAL" not in name and re.search(rf"\b{name}\b", docs):
                yield f"variable {name}"


def list_ir() -> Iterator[str]:
    """Takes the ops from the reference, which another test holds to the dialect."""
    for op in re.findall(r"(?m)^### `(.*)`", (ROOT / "docs/reference/ops.md").read_text()):
        yield f"ir {op}"
    for sigil, file in ("#", "SluiceAttrs.td"), ("!", "SluiceTypes.td"):
        text = (ROOT / "include/sluice/Dialect" / file).read_text()
        for mnemonic in re.findall(r'(?m)^def \w+\s+: \w+<"\w+", "(\w+)"', text):
            yield f"ir {sigil}sluice.{mnemonic}"


def list_function(name: str, parameters: ast.arguments) -> Iterator[str]:
    positional = parameters.posonlyargs + parameters.args
    defaults = [None] * (len(positional) - len(parameters.defaults)) + parameters.defaults
    required = []
    for position, (parameter, default) in enumerate(
        zip(positional + parameters.kwonlyargs, defaults + parameters.kw_defaults, strict=True)
    ):
        if parameter.arg == "self":
            continue
        label = f"#{position}" if parameter in parameters.posonlyargs else parameter.arg
        place = f" at {position}" if parameter in positional else ""
        value = f" = {ast.unparse(default)}" if default else ""
        yield f"python {name} takes {label}{place}{value}"
        required += [] if default else [label]
    if parameters.vararg:
        yield f"python {name} takes *"
    yield f"python {name} needs ({', '.join(required)})"


def list_definition(name: str, node: ast.stmt | None) -> Iterator[str]:
    if isinstance(node, ast.ClassDef):
        for base in node.bases:
            yield f"python {name} is a {ast.unparse(base)}"
        for member in node.body:
            field = isinstance(member, ast.AnnAssign) and ast.unparse(member.target)
            if re.match("[^_]|__", inner := field or getattr(member, "name", "")):
                yield from list_definition(f"{name}.{inner}", member)
    if isinstance(node, ast.FunctionDef) and "property" not in map(
        ast.unparse, node.decorator_list
    ):
        yield from list_function(name, node.args)
    else:
        yield f"python {name}"


def list_python() -> Iterator[str]:
    """Reads the sources and the stubs, which another test holds to the extension."""
    for package in "sluice", "sluice.torch":
        folder = ROOT / "python" / package.replace(".", "/")
        nodes = {
            (file.stem, node.name): node
            for file in [*folder.glob("*.py"), *folder.glob("*.pyi")]
            for node in ast.parse(file.read_text()).body
            if isinstance(node, ast.ClassDef | ast.FunctionDef)
        }
        start = ast.parse((folder / "__init__.py").read_text())
        modules = {
            alias.name: node.module or ""
            for node in start.body
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for node in start.body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
                for name in ast.literal_eval(node.value):
                    definition = nodes.get((modules.get(name, "__init__"), name))
                    yield from list_definition(f"{package}.{name}", definition)


def list_interface(build: Path) -> list[str]:
    parts = list_c(), list_files(build), list_options(build), list_variables()
    return sorted({fact for part in (*parts, list_ir(), list_python()) for fact in part})
