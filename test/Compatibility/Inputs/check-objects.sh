#!/usr/bin/env bash
# Usage: check-objects.sh LIB
#
# Links and runs the objects of each frozen release in the working folder.
set -euxo pipefail
shopt -s failglob
libraries=(-L"$1" -lsluice_runtime -lm "-Wl,-rpath,$1")

for listing in "$(dirname "$0")"/../*/interface.txt; do
  release=$(dirname "$listing")
  "$CC" -I"$release" -pthread -shared -fPIC "$release"/plugin/*.c -o libhpu.so
  for object in "$release"/*.o; do
    "$CC" -shared "$object" "${libraries[@]}" -o "$(basename "$object" .o).so"
  done
  "$CC" -I"$release" "$release/caller.c" "$release"/*.o "${libraries[@]}" -o caller
  SLUICE_PLUGINS=./libhpu.so ./caller
done
