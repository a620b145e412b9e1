#!/usr/bin/env bash
# Usage: run.sh PYTHON PYTEST_ARGUMENT...
#
# Runs pytest, or exits with CTest's status for a skip if it cannot.
set -euo pipefail

if ! "$1" -c 'import numpy, pytest' 2>/dev/null; then
  echo "$1 lacks numpy or pytest"
  exit 77
fi
exec "$1" -m pytest "${@:2}"
