#!/bin/sh
# Usage: compile-add.sh CLANG PROCESSOR OUTPUT
#
# Compiles Add.cl to the oldest version of code object that Sluice supports.
exec "$1" --target=amdgcn-amd-amdhsa -mcpu="$2" -nogpulib -mcode-object-version=4 -O2 \
  "$(dirname "$0")/Add.cl" -o "$3"
