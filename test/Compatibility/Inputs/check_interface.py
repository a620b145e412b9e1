"""Compares the interface of this tree with that of each release."""

import re
import sys
from pathlib import Path

from public_interface import list_interface

FOLDER = Path(__file__).parents[1]
facts = set(list_interface(Path(sys.argv[1])))
errors = []

listings = sorted(FOLDER.glob("*/interface.txt"))
assert listings
for listing in listings:
    lost = set(listing.read_text().splitlines()) - facts
    if (kept := listing.with_name("kept-otherwise.txt")).exists():
        lost -= set(kept.read_text().splitlines())
    errors += [f"true of {listing.parent.name}, and no longer: {fact}" for fact in sorted(lost)]

text = "".join(source.read_text() for source in FOLDER.glob("*/syntax.mlir"))
used = set(re.findall(r"[!#]?sluice\.[\w.]+", re.sub("//.*", "", text)))
for name in sorted({fact[3:] for fact in facts if fact.startswith("ir ")} - used):
    errors.append(f"{name} is in no syntax.mlir; add it to that of the coming release")

sys.exit("\n".join([*errors, "see docs/compatibility.md"]) if errors else 0)
