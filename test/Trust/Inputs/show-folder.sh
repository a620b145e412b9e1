#!/bin/sh
# Stands in for `cc -shared -o OUTPUT ...`, and fails with the mode of OUTPUT's folder.
stat --format='%A %n' "$(dirname "$3")"
exit 1
