#!/usr/bin/env bash
# Usage: call.sh TARGET BUILD SOURCE
#
# Makes two objects and a shared library in the working folder, links them to
# caller.c, and runs that on the target's device.
set -euo pipefail
target=$1 lib=$2/lib include=$3/include
here=$(dirname "$0")

compile() { sluice-compile "$here/programs.mlir" --target="$target" "$@"; }
compile --entry=scalars --emit=object -o scalars.o
compile --entry=add --name=add_into --emit=object -o add.o
compile --entry=scale --emit=shared -o libscale.so
mv libscale.h scale.h
"$CC" -std=c99 -pedantic -Wall -Wextra -Werror -I. -I"$include" "$here/caller.c" \
  scalars.o add.o -L. -lscale -L"$lib" -lsluice_runtime -lm \
  -Wl,-rpath,"$PWD:$lib" -o caller
SLUICE_MTIA_LIBRARY=$lib/libsluice_mtia_sim.so ./caller "${target%%:*}"
