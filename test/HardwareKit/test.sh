#!/usr/bin/env bash
# Usage: test.sh SOURCE BUILD
#
# Packs a small kit for Vulkan, and runs it from an empty folder.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1/utils/hardware-kit.sh" vulkan --quick --build "$2" -o "$scratch/kit.tar.gz"
mkdir "$scratch/an empty folder"
cd "$scratch/an empty folder"
tar -xzf ../kit.tar.gz
kit=$PWD/sluice-kit-vulkan

# Nothing is loaded from the build tree, and nothing of LLVM.
libraries=$(LD_LIBRARY_PATH=$kit/lib ldd "$kit"/bin/*)
if grep -F -e "$2" -e LLVM -e MLIR -e 'not found' <<<"$libraries"; then
  exit 1
fi

# The only programs that it may use.
mkdir ../path
ln -s "$(command -v cat)" "$(command -v dirname)" "$(command -v uname)" ../path
env -i PATH="$scratch/path" "$kit/run.sh" --quick | tee report
grep -q ' agree with NumPy, 0 failed, 0 skipped' report
grep -q '^matmul .* us' report
grep -q '^dispatch/single.* direct_us=' report
grep -q '^dispatch/small_graph.* direct_us=' report

# The comparison can fail.
size=$(stat -c %s "$kit/data")
head -c "$size" /dev/zero | tr '\0' A >"$kit/data"
if "$kit/bin/sluice-kit-programs" vulkan "$kit/data" >report; then
  exit 1
fi
grep -q "^FAILED .* NumPy's has" report
