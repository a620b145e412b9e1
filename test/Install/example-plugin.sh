#!/usr/bin/env bash
# Usage: example-plugin.sh CMAKE SOURCE_DIR BUILD_DIR [PYTHON LIT]
#
# Does what docs/plugins.md tells a vendor to, with an installation that has
# been moved and an example that has left the source tree.
set -euxo pipefail
unset "${!SLUICE_@}" LD_LIBRARY_PATH DESTDIR
cmake=$1 source=$2 build=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$cmake" --install "$build" --prefix "$scratch/first"
mv first 'moved prefix'
prefix="$scratch/moved prefix"
export PATH="$prefix/bin:$PATH"
[[ $(ldd "$prefix/bin/sluice-conformance") == *"libsluice_runtime.so => $prefix/"* ]]

cp -r "$source/examples/plugin" plugin
"$cmake" -S plugin -B hpu -DCMAKE_PREFIX_PATH="$prefix" \
  -DCMAKE_C_FLAGS="-Wall -Werror ${CFLAGS-}"
"$cmake" --build hpu

export SLUICE_PLUGINS=$scratch/hpu/libsluice_hpu.so
export SLUICE_MTIA_LIBRARY=libsluice_mtia_sim.so
sluice-conformance --only-for=hpu,mtia --require=hpu --gtest_filter='*/hpu' \
  --gtest_brief=1

# A build of the runtime alone has no tools.
[[ -e $build/bin/sluice-run ]] || exit 0
devices=$("$prefix/bin/sluice-run" --list-devices)
[[ $devices == *'hpu:0  example plugin'* && $devices == *'mtia:1  MTIA simulator'* ]]
for device in hpu mtia:1; do
  result=$("$prefix/bin/sluice-run" "$source/examples/dense-layer.mlir" \
    --device="$device" --input=2x3xf32=1,2,3,-4,-5,-6)
  [[ $result == 2x2xf32=4.5,4,0,0 ]]
done

# Programs compile for a plugin by the kernel format that it declares.
# lit does not quote the paths of tests.
cp -a "$prefix" plain
prefix=$scratch/plain
PATH=$prefix/bin:$PATH
lit=("${@:4}")
SLUICE_TEST_ONLY_FOR=hpu PATH="$PATH:$(dirname "${lit[-1]}")" "${lit[@]}" --verbose \
  --filter='examples|Memory/transfers|Models|Streams/events|Trace' "$prefix/share/sluice/test"

sed -i 's/"hpu"/"mtia"/; s/SLUICE_KERNEL_FORMAT_HOST/SLUICE_KERNEL_FORMAT_PTX/' \
  plugin/Plugin.c
"$cmake" --build hpu
error=$(SLUICE_PLUGINS='' SLUICE_MTIA_LIBRARY=$scratch/hpu/libsluice_hpu.so \
  sluice-run "$source/examples/overlap.mlir" --device=mtia 2>&1) && exit 1
[[ $error == *'cannot compile for mtia:0: the device takes kernels of format 3'* ]]
