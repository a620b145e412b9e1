"""Totals the JUnit reports in a folder, and gives the reason for each skip.

CTest sees a whole run of lit, pytest or the conformance suite as one test, so
its own summary hides their skips.
"""

import argparse
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

GOOGLETEST_SKIP = re.compile(r":\d+(?:: Skipped)?\n(.+)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--skipped", action="append", default=[], metavar="REASON", help="counts one more skip"
    )
    arguments = parser.parse_args()
    folder = arguments.folder

    passed = failed = 0
    skips: Counter[str] = Counter(arguments.skipped)
    for report in folder.glob("*.xml"):
        for case in ElementTree.parse(report).iter("testcase"):
            output = case.findtext("system-out", "")
            name = case.get("name", "")
            if name.startswith("conformance.") or (folder / f"{name}.xml").exists():
                continue  # Its tests are in a report of its own.
            if (skip := case.find("skipped")) is not None:
                stated = GOOGLETEST_SKIP.search(output or skip.text or "")
                skips[stated[1] if stated else skip.get("message", "")] += 1
            elif case.find("failure") is not None:
                failed += 1
            else:
                passed += 1

    for reason, count in skips.most_common():
        print(f"skipped {count}: {reason}")
    print(f"{passed} passed, {failed} failed, {skips.total()} skipped")


if __name__ == "__main__":
    main()
