#!/usr/bin/env bash
# Usage: cached-compile.sh CCACHE SOURCE_DIR COMPILER ARGUMENT...
#
# Runs a compiler through ccache so that checkouts in different folders share
# results. A precompiled header holds absolute paths, so it is never cached, and
# ccache identifies Clang's by a .sum file instead of by its bytes.
set -euo pipefail

ccache=$1 source_dir=$2
shift 2

arguments=()
while (($#)); do
  # CMake names the header that was precompiled too. Clang does not need it,
  # and ccache before 4.8.3 would hash its absolute path.
  if [[ ${uses_pch-} && $1 == -Xclang && ${2-} == -include ]]; then
    shift 4
    continue
  fi
  case $1 in
    -include-pch) uses_pch=1 ;;
    -o) output=$2 ;;
  esac
  arguments+=("$1")
  shift
done

case ${output-} in
  *.gch) exec "${arguments[@]}" ;;
  *.pch)
    # The flags suffice: the headers in it are dependencies of each of its
    # users, and ccache hashes them there. Nor does the build folder's name count.
    "${arguments[@]}"
    arguments=("${arguments[@]//"$PWD"//build}")
    printf '%s\n' "${arguments[@]//"$source_dir"/}" >"$output.sum"
    ;;
  *)
    CCACHE_BASEDIR=$source_dir CCACHE_DEPEND=1 CCACHE_PCH_EXTSUM=1 \
      CCACHE_SLOPPINESS=pch_defines,time_macros exec "$ccache" "${arguments[@]}"
    ;;
esac
