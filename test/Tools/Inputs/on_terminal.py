"""Usage: on_terminal.py COMMAND...

Runs COMMAND on a pseudo-terminal, and prints its output with | for each erasing of the line.
"""

import contextlib
import os
import subprocess
import sys

ours, theirs = os.openpty()
process = subprocess.Popen(sys.argv[1:], stdout=theirs, stderr=theirs)
os.close(theirs)
output = b""
# Reading fails once the other side is closed.
with contextlib.suppress(OSError):
    while chunk := os.read(ours, 4096):
        output += chunk
print(output.decode().replace("\r\x1b[K", "|").replace("\r\n", "\n"))
sys.exit(process.wait())
