#!/usr/bin/env bash
# Usage: check-clients.sh LIB INCLUDE
#
# Builds and runs the clients of each frozen release in the working folder.
set -euxo pipefail
shopt -s failglob
lib=$1 include=$2
flags=(-Wall -Werror -pthread)
libraries=(-L"$lib" -lsluice_compiler -lsluice_runtime "-Wl,-rpath,$lib")

for listing in "$(dirname "$0")"/../*/interface.txt; do
  release=$(dirname "$listing")
  # Beside the release's headers, the sources would find those first.
  cp "$release"/{client.c,client.cpp,program_check.h} .
  for headers in "$release" "$include"; do
    "$CC" -std=c11 "${flags[@]}" -I"$headers" -shared -fPIC "$release"/plugin/*.c -o libhpu.so
    "$CC" -std=c11 "${flags[@]}" -I"$headers" client.c "$PWD/libhpu.so" "${libraries[@]}" -o client
    ./client "$release/program.mlirbc" ./libhpu.so
  done
  "$CC" -std=c++17 "${flags[@]}" -I"$include" client.cpp "${libraries[@]}" -lstdc++ -o client
  ./client
done
