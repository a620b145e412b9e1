#!/bin/sh
# Usage: run.sh [--quick] [DEVICE]
#
# Tests and times Sluice on this machine's device, and prints a report. It needs
# only the device's driver. The exit status is 1 if any part failed.
set -u

kit=$(cd "$(dirname "$0")" && pwd)
target=$(cat "$kit/target")
type=${target%%:*}
device=$type quick='' runs=50 failed=''
for argument; do
  case $argument in
    --quick) quick=1 runs=1 ;;
    "$type" | "$type":*) device=$argument ;;
    *)
      echo "usage: $0 [--quick] [$type:INDEX]" >&2
      exit 1
      ;;
  esac
done

export LD_LIBRARY_PATH="$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
# A driver may need a newer C++ library than the kit's, so the machine's own is
# used wherever it will do.
if ! LD_BIND_NOW=1 "$kit/bin/sluice-conformance" --gtest_list_tests >/dev/null 2>&1; then
  LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$kit/lib/fallback
fi
if [ "$type" = mtia ]; then
  export SLUICE_MTIA_LIBRARY="${SLUICE_MTIA_LIBRARY:-$kit/lib/libsluice_mtia_sim.so}"
fi

# part TITLE COMMAND...
part() {
  title=$1
  shift
  printf '\n== %s\n' "$title"
  "$@" 2>&1 || failed="$failed${failed:+; }$title"
}

echo "Sluice's hardware kit for $target, on $device, $(uname -srm)"
part "Conformance" "$kit/bin/sluice-conformance" --only-for="$type" --require="$type" \
  --gtest_brief=1 ${quick:+'--gtest_filter=*Events*:*Launches*'}
part "Programs compiled ahead of time" "$kit/bin/sluice-kit-programs" "$device" "$kit/data"
part "Kernel times, as the median of a call and its wait" \
  "$kit/bin/sluice-kit-programs" "$device" "$kit/data" "$runs"

if [ -x "$kit/bin/sluice-bench-$type" ]; then
  part "Launch and graph times, beside plain driver calls" "$kit/bin/sluice-bench-$type" \
    ${quick:+'--benchmark_filter=single|small_graph|complete' --benchmark_min_time=0.01}
else
  printf '\n== Launch and graph times\nskipped: there is no benchmark of plain %s calls\n' "$type"
fi

if [ -z "$quick" ] && python3 -c 'import torch' 2>/dev/null; then
  part "PyTorch" python3 "$kit/torch_times.py" "$runs"
else
  printf '\n== PyTorch\nskipped: it is not installed, or this is a quick run\n'
fi

printf '\n%s\n' "${failed:+FAILED: }${failed:-Every part that ran passed}"
[ -z "$failed" ]
