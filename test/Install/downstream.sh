#!/usr/bin/env bash
# Usage: downstream.sh CMAKE SOURCE_DIR BUILD_DIR
#
# Builds and runs the installed examples, with an installation that has been
# moved, and nothing of the source or build tree.
set -euxo pipefail
unset "${!SLUICE_@}" LD_LIBRARY_PATH DESTDIR
export SLUICE_CACHE_SIZE=0
cmake=$1 source=$2 build=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$cmake" --install "$build" --prefix "$scratch/first" >/dev/null
prefix="$scratch/moved à côté"
mv first "$prefix"
if grep -r -F -e "$source" -e "$build" -e "$scratch" --include='*.cmake' "$prefix"; then
  exit 1
fi

# Parsing MLIR's headers is most of this test's time.
if ccache=$(command -v ccache); then
  export CMAKE_CXX_COMPILER_LAUNCHER="$source/cmake/cached-compile.sh;$ccache;$scratch"
fi
# build EXAMPLE TARGET [CMAKE_ARGUMENT]...
build() {
  "$cmake" -S "$prefix/share/sluice/examples/$1" -B "$1" -DCMAKE_PREFIX_PATH="$prefix" "${@:3}"
  "$cmake" --build "$1" --target "$2"
}

# The public headers are held to the warnings of a strict user.
strict='-pedantic -Wall -Wextra -Wshadow -Wconversion -Werror'
build embedding all -DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON -DCMAKE_C_FLAGS="-std=c99 $strict" \
  -DCMAKE_CXX_FLAGS="-fno-exceptions -fno-rtti $strict"
[[ $(embedding/jit) == '1 4 9' ]]
[[ $(SLUICE_MTIA_LIBRARY=libsluice_mtia_sim.so embedding/jit mtia) == '1 4 9' ]]
[[ $(embedding/framework embedding/libmodel.so) == $'1 16 81\n0 blocks are left' ]]
libraries=$(ldd embedding/framework)
[[ $libraries == *"libsluice_runtime.so => $prefix/"* && $libraries != *LLVM* ]]

# lit cannot run tests from a path with a space.
mv "$prefix" moved
prefix=$scratch/moved
build pass check
