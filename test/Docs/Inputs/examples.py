"""Prints the example of each entry in a reference page, as splits of one file."""

import re
import sys
from pathlib import Path

page = Path(sys.argv[1]).read_text(encoding="utf-8")
entries = re.split(r"^### ", page, flags=re.MULTILINE)[1:]
assert entries, "the page has no entries"
for entry in entries:
    title = entry.splitlines()[0]
    example = re.search(r"^```mlir\n(.*?)^```", entry, flags=re.MULTILINE | re.DOTALL)
    assert example, f"{title} has no example"
    if title.startswith("`"):
        assert title.strip("`") in example[1], f"the example of {title} lacks it"
    print(example[1], "// -----", sep="\n")
