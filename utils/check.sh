#!/usr/bin/env bash
# Usage: utils/check.sh [CTEST_ARGUMENT]...
#
# Installs what is missing, builds everything and runs all tests.
set -euo pipefail
# shellcheck source=utils/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/setup.sh"

need_compiler
need_gpu_toolkits
is_debian_12 && export SLUICE_TEST_REQUIRE_TOOLKITS=1
need_packages llvm-22-tools=mlir libgtest-dev='<gtest/gtest.h>' \
  libgmock-dev='<gmock/gmock.h>' libbenchmark-dev='<benchmark/benchmark.h>'
configure_with_python
# Downloading them leaves the processors to the build.
add_to_python "$root/utils/frameworks.txt" &
frameworks=$!
build build
wait "$frameworks"

cd "$root"
report=$root/build/test-results
rm -rf "$report"
mkdir "$report"
status=0
ctest --preset default --parallel "$(nproc)" --progress \
  --output-junit "$report/ctest.xml" "$@" || status=$?
"$python" utils/count_tests.py "$report"
exit "$status"
