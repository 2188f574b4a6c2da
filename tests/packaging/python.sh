#!/usr/bin/env bash
# Installs the Python package into clean environments outside the checkout, from the release wheel and from a git
# URL, and runs a job in each.
# Usage: tests/packaging/python.sh PYTHON
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
export PYTHON=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HEDDLE_CACHE_DIR=$scratch/cache

fail() { echo "FAILED: $*" >&2; exit 1; }

# Usage: check NAME REQUIREMENT
check() {
  "$PYTHON" -m venv "$1"
  # pip builds in a copy of the repository, whose objects ccache can then find as it does the checkout's.
  TMPDIR=$scratch CCACHE_BASEDIR=$scratch "$1/bin/pip" install --quiet numpy "$2"
  HEDDLE_BACKEND=sim "$1/bin/python" -c 'if True:
    import heddle, numpy
    assert heddle.fuse(lambda x: abs(numpy.fft.rfft(x)).max())(numpy.ones(8)) == 8'
  "$1/bin/heddle" emit "$source/examples/speech_stft.json" --format cubin --arch sm_90 -o "$1.cubin"
  echo "The package from the $1 passes."
}

"$source/tools/build-wheel" dist 2> log || { cat log >&2; fail "building the wheel"; }
check wheel "$(echo dist/*.whl)[cu12]"
ldd wheel/lib/*/site-packages/heddle/_native*.so | grep libfmt | grep -q site-packages || fail "the wheel lacks fmt"

"$source/tests/packaging/snapshot.sh" repository
check repository "heddle[cu13] @ git+file://$scratch/repository"

if cmake -S repository -B lacking -DCMAKE_DISABLE_FIND_PACKAGE_{fmt,CLI11}=ON > log 2>&1; then fail "it builds without fmt"; fi
grep -q 'apt-get install libfmt-dev libcli11-dev' log || fail "missing packages are not named"
