#!/usr/bin/env bash
# Builds and runs programs that use Heddle from outside the checkout: from CPack's archive, by find_package and
# by pkg-config, and from a git URL by FetchContent. They run against the mock driver, so no GPU is needed.
# Usage: tests/packaging/consumers.sh BUILD_DIR [archive|fetch]...
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
build=$(cd "$1" && pwd)
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$source/tests/packaging/consumer" "$scratch"
cd "$scratch"
export HEDDLE_CACHE_DIR=$scratch/cache CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

fail() { echo "FAILED: $*" >&2; exit 1; }
quietly() { "$@" > log 2>&1 || { cat log >&2; fail "$*"; }; }

# Usage: expect TEXT [VARIABLE=VALUE]... PROGRAM
expect() {
  local output
  output=$(env "LD_LIBRARY_PATH=$build/mock_driver:${LD_LIBRARY_PATH:-}" "${@:2}" consumer/fft.json)
  [[ $output == *"$1"* ]] || fail "${*:2} printed '$output', without '$1'"
}

check_archive() {
  quietly cpack --config "$build/CPackConfig.cmake" -B packed
  mkdir moved
  tar -xf packed/heddle-*.tar.gz -C moved --strip-components=1
  rm -r packed

  local library symbols
  library=$(find "$PWD/moved" -name libheddle.so)
  symbols=$(nm --dynamic --defined-only --demangle --format=just-symbols "$library")
  if grep -Ev '^heddle_|^heddle::(Arguments|Context|Kernel|Pipeline|Plan|Spec|SpecValue)::| for heddle::Error$' <<< "$symbols"; then
    fail "the library exports more than the public API"
  fi
  if ldd "$library" moved/bin/heddle | grep -E 'libcud|libnvrtc'; then fail "CUDA must be loaded at run time"; fi

  quietly cmake -S consumer -B installed "-DCMAKE_PREFIX_PATH=$PWD/moved"
  LD_DEBUG=libs LD_DEBUG_OUTPUT=$PWD/loaded quietly cmake --build installed
  grep -q libnvrtc loaded.* || fail "the build did not run NVRTC"
  if grep -q 'libcuda\.so' loaded.*; then fail "compiling looked for the driver, which makes fork unsafe"; fi
  rm -r cache
  expect "rows of 64, 0 compiled" HEDDLE_NVRTC=/hidden installed/embedded
  expect "heddle precompile consumer/fft.json --set n=64 --arch sm_90" HEDDLE_NVRTC=/hidden installed/plan
  expect "rows of 64, 1 compiled" installed/plan
  expect "rows of 64, 0 compiled" installed/plan

  # shellcheck disable=SC2046
  cc -std=c99 -pedantic -Wall -Werror consumer/plan.c -o plan_in_c "-Wl,-rpath,${library%/*}" \
    $(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs heddle)
  expect "rows of complex64" ./plan_in_c
}

check_fetch() {
  "$source/tests/packaging/snapshot.sh" repository
  quietly cmake -S consumer -B fetched "-DHEDDLE_GIT_URL=file://$PWD/repository" \
    "-DCUDAToolkit_ROOT=$(sed -n 's/^CUDAToolkit_ROOT:[A-Z]*=//p' "$build/CMakeCache.txt")"
  quietly cmake --build fetched
  expect "rows of 64" fetched/plan
}

(($# > 0)) || set -- archive fetch
for check in "$@"; do
  "check_$check"
  echo "The $check consumers pass."
done
