"""`heddle.fft`, against numpy's and scipy's own tests."""

import os
import re
import subprocess
import sys
from pathlib import Path

import heddle
import numpy as np
import pytest
import scipy.fft
from fuse_test import assert_same, normal
from libraries import JAX, MUTABLE, using

SUITES = [
    "numpy.fft.tests.test_pocketfft",
    "scipy.fft.tests.test_basic",
    "scipy.fft.tests.test_real_transforms",
]


def run_python(*arguments, backend="sim", folder=None):
    paths = [str(Path(__file__).parent), *map(os.path.abspath, sys.path)]
    environment = os.environ | {"HEDDLE_BACKEND": backend, "PYTHONPATH": os.pathsep.join(paths)}
    result = subprocess.run(
        [sys.executable, *arguments], env=environment, cwd=folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


@pytest.mark.parametrize("suite", SUITES)
def test_foreign_suites_pass(suite, tmp_path):
    said = run_python("-m", "pytest", "--quiet", "-p", "foreign_suites", "--pyargs", suite, folder=tmp_path)
    assert int(re.search(r"(\d+) passed", said)[1]) > 100


@pytest.mark.parametrize("name", ["dct", "idct", "dst", "idst"])
def test_cosine_transforms_are_scipy_s_under_fuse(name):
    def all_forms(functions, x):
        return [
            getattr(functions, name + "n")(x, kind, (3, 6), norm=norm, orthogonalize=orthogonal)
            for kind in (1, 2, 3, 4)
            for norm, orthogonal in (("ortho", False), (None, True), ("forward", None))
        ]

    x = normal(4, 5)
    assert_same(heddle.fuse(lambda x: all_forms(heddle.fft, x), backend="sim")(x), all_forms(scipy.fft, x))


def test_fast_lengths_are_scipy_s():
    for target in [*range(300), 10007, 2**31 + 1]:
        for real in (False, True):
            assert heddle.fft.next_fast_len(target, real) == scipy.fft.next_fast_len(target, real)


def test_scipy_keeps_what_heddle_lacks():
    code = """if True:
        import heddle.fft, numpy, scipy.fft
        with scipy.fft.set_backend(heddle.fft):
            assert scipy.fft.fft(numpy.ones(4, numpy.longdouble)).dtype == numpy.clongdouble
            assert scipy.fft.fht(numpy.ones(4), 0.1, 0).shape == scipy.fft.fft(numpy.ones(4)).shape"""
    for backend in ("sim", "gpu"):
        run_python("-c", code, backend=backend)


@using(*[name for name in (*MUTABLE, *JAX) if name.endswith("gpu")])
def test_any_library_s_arrays(library):
    x = normal(6, 10)
    assert_same(
        library.get(heddle.fft.fftshift(heddle.fft.rfft2(library.put(x)))), np.fft.fftshift(np.fft.rfft2(x))
    )
