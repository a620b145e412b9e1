#!/usr/bin/env bash
# Usage: utils/sanitize.sh [PRESET [CTEST_ARGUMENT]...]
#
# Builds and tests under a sanitizer preset: address, thread or
# address-compiler. Without one, it does the first two, even if the first fails.
set -euo pipefail
# shellcheck source=utils/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/setup.sh"

if (($# == 0)); then
  status=0
  for preset in address thread; do
    "$root/utils/sanitize.sh" "$preset" || status=$?
  done
  exit "$status"
fi

preset=$1
case $preset in
  address | address-compiler | thread) ;;
  *) die "'$preset' is not address, thread or address-compiler" ;;
esac

# A sanitizer's shadow memory has fixed addresses, and a kernel that randomises
# widely can put the program there.
setarch -R true 2>/dev/null && launcher=(setarch -R)

need_test_tools
need_python "$root/utils/requirements.txt"

# An empty program tells the machine's faults from Sluice's.
empty=$(mktemp)
trap 'rm -f "$empty"' EXIT
clang-22 -fuse-ld=lld-22 "-fsanitize=${preset%-compiler}" -x c - -o "$empty" \
  <<<'int main(void) {}' || die "cannot link a sanitizer's runtime"
# Where addresses stay random, only some runs fail.
for _ in {1..10}; do
  output=$(ASAN_OPTIONS=detect_leaks=0 "${launcher[@]}" "$empty" 2>&1) ||
    die "an empty program cannot start under the sanitizer:"$'\n'"$output"$'\n'"Let" \
      "the container run 'setarch -R', or run 'sysctl vm.mmap_rnd_bits=28' on its host."
done
if ! ASAN_OPTIONS=detect_leaks=1 "${launcher[@]}" "$empty" &>/dev/null; then
  export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0
  skipped="the check for leaks needs ptrace, which is denied here"
fi

configure "$preset" "-DPython3_EXECUTABLE=$python"
build "build-$preset"
say "testing under the preset $preset"
run_tests "$preset" "build-$preset" "${@:2}"
