#!/usr/bin/env bash
# Usage: run.sh BUILD TYPE [--no-kernels]
#
# Puts what the C tests read into the working folder, and runs them.
set -euo pipefail
build=$1 type=$2

if (($# == 2)); then
  cp "$(dirname "$0")/programs.mlir" .
  [[ $type == cpu ]] && other=mtia || other=cpu
  for program in "$type:affine" "$type:views" "$other:affine"; do
    sluice-compile programs.mlir --target="${program%:*}" --entry="${program#*:}" \
      --emit=object -o "${program/:/_}.o" 2>remarks || { cat remarks && exit 1; }
  done
  "$CC" -shared ./*.o -L"$build/lib" -lsluice_runtime -lm -o libprograms.so
  "$CC" -shared -x c /dev/null -o libempty.so
fi

# The tests must override each of these.
SLUICE_NUM_THREADS=many SLUICE_SYNC_DEBUG=loud SLUICE_PLUGINS=/absent.so \
  SLUICE_MTIA_LIBRARY=/absent.so "$build/test/CAPI/sluice-capi-test" "${@:2}"
