"""Writes good and damaged .npy files into the current folder."""

from pathlib import Path

import numpy as np
from ml_dtypes import bfloat16

cube = np.arange(1, 13, dtype=np.int16).reshape(2, 3, 2)
for major in (1, 2, 3):
    with Path(f"version{major}.npy").open("wb") as file:
        np.lib.format.write_array(file, cube, version=(major, 0))
np.save("fortran.npy", np.asfortranarray(cube))
np.save("big-endian.npy", cube.astype(">i2"))
np.save("both.npy", np.asfortranarray(cube).astype(">u2"))
np.save("big-f64.npy", np.array([0.1, -2], ">f8"))
np.save("bool.npy", np.uint8([1, 0, 2]).view(bool))
np.save("bf16.npy", np.array([1.5, -3], bfloat16))
np.save("no-elements.npy", np.zeros((2, 0, 3), ">i2", order="F"))
np.save("scalar.npy", np.array(-1.5, ">f4"))
np.save("lr=0.1 é.npy", np.float16([0.5]))

np.save("complex.npy", np.zeros(2, np.complex64))
np.save("structured.npy", np.zeros(2, [("a", "f4")]))
np.savez("archive.npz", cube)
good = Path("version1.npy").read_bytes()
Path("empty.npy").write_bytes(b"")
Path("short-header.npy").write_bytes(good[:40])
Path("short-data.npy").write_bytes(good[:-1])
Path("trailing.npy").write_bytes(good + b"\0")
Path("text.npy").write_bytes(b"1,2,3\n")
Path("version9.npy").write_bytes(good[:6] + b"\x09" + good[7:])

for name, header in {
    "garbage": "{'descr': ???}",
    "two-orders": "{'descr': '|>i2', 'fortran_order': False, 'shape': (0,)}",
    "no-shape": "{'descr': '<i2', 'fortran_order': False}",
    "negative": "{'descr': '<i2', 'fortran_order': False, 'shape': (-1,)}",
    "long-extent": f"{{'descr': '<i2', 'fortran_order': False, 'shape': ({2**64},)}}",
    "overflow": f"{{'descr': '<i2', 'fortran_order': False, 'shape': ({2**32}, {2**32})}}",
}.items():
    Path(f"{name}.npy").write_bytes(good[:8] + len(header).to_bytes(2, "little") + header.encode())
