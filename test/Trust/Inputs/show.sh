#!/bin/sh
# Stands in for `cc -shared -o OUTPUT ...`, and fails with what a linker would see.
stat --format='%A %n' "$(dirname "$3")"
echo "libraries: ${LIBRARY_PATH-unset} ${LD_LIBRARY_PATH-unset}"
exit 1
