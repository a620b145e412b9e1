#!/usr/bin/env bash
# Usage: utils/lint.sh
#
# Checks the format and style of all C++, Python and shell. clang-tidy needs the
# build that utils/check.sh makes. Every checker runs even if an earlier fails.
set -euo pipefail
# shellcheck source=utils/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/setup.sh"

need_packages git=git clang-format-22=clang-format-22 \
  clang-tidy-22=clang-tidy-22 libclang-22-dev=- shellcheck=shellcheck
need_python "$root/utils/requirements.txt"
cd "$root"

failed=()
# check NAME COMMAND...
check() {
  say "running $1"
  "${@:2}" || failed+=("$1")
}

# on_files PATHSPEC... -- COMMAND...
on_files() {
  local patterns=()
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  git ls-files -z --cached --others --exclude-standard "${patterns[@]}" |
    xargs -0 "${@:2}"
}

check clang-format on_files '*.c' '*.cpp' '*.h' '*.def' -- \
  clang-format-22 --dry-run --Werror
check shellcheck on_files '*.sh' .ci/run -- shellcheck --external-sources
check "ruff check" "$python" -m ruff check --quiet
check "ruff format" "$python" -m ruff format --quiet --diff
check mypy on_files '*.py' '*.pyi' ':!test' -- "$python" -m mypy
check clang-tidy "$python" utils/tidy.py --cache "$cache/clang-tidy"

((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
