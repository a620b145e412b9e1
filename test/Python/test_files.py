"""Sources and paths as users have them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import sluice

SQUARE = """\
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = arith.mulf %x, %x : tensor<2xf32> // é
  return %y : tensor<2xf32>
}"""
WINDOWS = SQUARE.replace("\n", "\r\n")
# Its last letter is not UTF-8.
NAME = os.fsdecode(b"a \xc3\xa9 \xe9")


def check(square):
    assert np.from_dlpack(square(np.float32([2, 3]))).tolist() == [4, 9]


@pytest.mark.parametrize(
    "source",
    [
        "\ufeff" + WINDOWS,
        WINDOWS.encode("utf-8-sig"),
        WINDOWS.encode("utf-16"),
        SQUARE.encode("latin-1"),
        SQUARE.encode("latin-1").decode(errors="surrogateescape"),
    ],
    ids=["str", "utf-8", "utf-16", "latin-1", "escaped"],
)
def test_forms_of_a_source(source):
    check(sluice.compile(source, "cpu"))


def test_any_bytes_in_paths(tmp_path):
    path = tmp_path / NAME
    path.write_text(SQUARE, "utf-8")
    cache, trace = Path(f"{path}.cache"), Path(f"{path}.json")
    with sluice.trace(trace):
        square = sluice.compile(path, "cpu", cache_dir=cache)
        check(square)
    assert len(list(cache.glob("*.sluice"))) == 1
    assert "a é \ufffd" in json.dumps(json.loads(trace.read_text("utf-8")), ensure_ascii=False)

    assert square.arguments[0].location.endswith("a é \ufffd:1:17")
    with pytest.raises(sluice.CompileError, match="a é \ufffd:1:1: error"):
        sluice.compile("nonsense", "cpu", source_name=str(path))
