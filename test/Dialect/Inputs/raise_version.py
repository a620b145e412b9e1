"""Rewrites bytecode as if it came from version 2 of the dialect."""

import sys
from pathlib import Path

# The id of a version section, then its length and contents as variable integers.
VERSION_1 = b"\x07\x03\x03"
VERSION_2 = b"\x07\x03\x05"

path = Path(sys.argv[1])
bytecode = path.read_bytes()
assert VERSION_1 in bytecode, "the bytecode has no dialect version"
path.write_bytes(bytecode.replace(VERSION_1, VERSION_2, 1))
