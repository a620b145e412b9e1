#!/usr/bin/env bash
# Usage: utils/hardware-kit.sh TARGET [-o FILE] [--build FOLDER] [--quick]
#
# Packs what tests and times Sluice on a machine that has only TARGET's driver,
# as sluice-kit-<target>.tar.gz. --build names a finished build to take it from,
# and --quick packs only a few programs. See docs/sluice-compile.md.
set -euo pipefail
# shellcheck source=utils/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/setup.sh"

usage="usage: $0 TARGET [-o FILE] [--build FOLDER] [--quick]"
target='' output='' folder='' every=1
while (($#)); do
  case $1 in
    -o) output=${2:?$usage} && shift ;;
    --build) folder=$(readlink -f "${2:?$usage}") && shift ;;
    --quick) every=29 ;;
    -*) die "$usage" ;;
    *) target=$1 ;;
  esac
  shift
done
[[ $target ]] || die "$usage"
type=${target%%:*}
name=sluice-kit-${target//:/-}
output=${output:-$name.tar.gz}

if [[ ! $folder ]]; then
  need_compiler
  need_gpu_toolkits
  need_packages llvm-22-tools=mlir libgtest-dev='<gtest/gtest.h>' \
    libgmock-dev='<gmock/gmock.h>' libbenchmark-dev='<benchmark/benchmark.h>'
  need_python "$root/utils/requirements.txt"
  configure release -DSLUICE_BUILD_TESTS=ON "-DPython3_EXECUTABLE=$python"
  build build-release hardware-kit-parts
  folder=$root/build-release
fi
[[ -f $folder/hardware-kit.env ]] || die "$folder is not a build with the compiler and tests"
# shellcheck source=/dev/null
source "$folder/hardware-kit.env"
PATH=$folder/bin:$PATH

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
kit=$scratch/$name sources=$root/test/HardwareKit
mkdir -p "$kit/bin" "$kit/lib/fallback"

say "compiling programs for $target"
quietly sluice-compile "$root/examples/dense-layer.mlir" --target="$target" --stats
"$python" "$sources/pack.py" "$target" "$scratch" --every="$every"
"$CC" -O2 -I"$root/include" -I"$sources" "$sources/Main.c" "$scratch/Cases.c" \
  "$scratch"/*.o -L"$folder/lib" -lsluice_runtime -lm -Wl,-rpath,"\$ORIGIN/../lib" \
  -o "$kit/bin/sluice-kit-programs"

echo "$target" >"$kit/target"
cp "$scratch/data" "$sources/run.sh" "$sources/torch_times.py" "$kit"
cp "$folder/bin/sluice-conformance" "$kit/bin"
cp "$folder/lib/libsluice_runtime.so" "$folder/lib/libsluice_mtia_sim.so" "$kit/lib"
for benchmark in runtime "$type"; do
  if [[ -x $folder/bin/sluice-bench-$benchmark ]]; then
    cp "$folder/bin/sluice-bench-$benchmark" "$kit/bin"
  fi
done
if [[ -x $kit/bin/sluice-bench-hip ]]; then
  IFS=: read -r _ processor _ <<<"$target"
  # shellcheck disable=SC2154 # hardware-kit.env sets it.
  "$root/bench/Drivers/compile-add.sh" "$clang" "${processor:-gfx90a}" \
    "$kit/lib/sluice-bench-hip.hsaco"
fi

# Everything that they load, apart from the C library.
ldd "$kit"/bin/* | awk '$2 == "=>" && $3 ~ /^\// { print $1, $3 }' | sort -u |
  while read -r library path; do
    case $library in
      libsluice_* | lib[cm].so.* | libmvec.so.* | libdl.so.* | libpthread.so.* | librt.so.*) ;;
      libstdc++.* | libgcc_s.*) cp -L "$path" "$kit/lib/fallback/$library" ;;
      *) cp -L "$path" "$kit/lib/$library" ;;
    esac
  done

tar -C "$scratch" --owner=0 --group=0 -czf "$scratch/kit.tar.gz" "$name"
size=$(stat -c %s "$scratch/kit.tar.gz")
((size < 40000000)) || die "the kit has $size bytes, and must stay under 40 MB"
mv -T "$scratch/kit.tar.gz" "$output"
say "wrote $output ($size bytes); unpack it and run $name/run.sh"
