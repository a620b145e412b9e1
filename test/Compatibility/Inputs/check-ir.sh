#!/usr/bin/env bash
# Usage: check-ir.sh
#
# Opens and runs the IR of each release. A coming release has only text.
set -euxo pipefail
shopt -s failglob

for release in "$(dirname "$0")"/../[0-9]*; do
  # The generic form spells out what the others meant to their release.
  sluice-opt "$release/syntax.mlir" -o custom.mlir
  for stored in "$release"/syntax.*; do
    sluice-opt "$stored" | diff custom.mlir -
  done

  read -ra inputs < <(sed -n 's|^// INPUTS: ||p' "$release/program.mlir")
  sed -n 's|^// OUTPUT: ||p' "$release/program.mlir" >expected
  for stored in "$release"/program.*; do
    sluice-run "$stored" --device=cpu "${inputs[@]/#/--input=}" | diff expected -
  done
done
