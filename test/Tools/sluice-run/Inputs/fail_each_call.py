"""Runs a command with each call of the MTIA simulator failing in turn.

Usage: fail_each_call.py COMMAND...

Prints the entries whose failure the command reported. Any other run must print
what an undisturbed one does.
"""

import os
import re
import subprocess
import sys

# The runtime absorbs some failures, but never this many in a row.
LONGEST_ABSORBED = 6


def run(number):
    environment = {**os.environ, "SLUICE_MTIA_SIM_FAIL_CALL": str(number)}
    return subprocess.run(
        sys.argv[1:], env=environment, capture_output=True, text=True, check=False
    )


expected = run("")
assert expected.returncode == 0, expected.stderr
entries, number, last = set(), 0, 0
while (number := number + 1) <= last + LONGEST_ABSORBED:
    result = run(number)
    if result.returncode == 0:
        assert result.stdout == expected.stdout, (number, result.stdout)
        continue
    named = re.search(rf"failed call {number} \((\w+)\)", result.stderr)
    assert result.returncode == 1 and named, (number, result.returncode, result.stderr)
    entries.add(named[1])
    last = number
print(expected.stdout, *sorted(entries))
