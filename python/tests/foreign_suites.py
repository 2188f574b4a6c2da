"""A plugin of pytest's that sends the transforms in numpy's and scipy's own tests through `heddle.fft`."""

import re

import heddle.fft
import numpy as np
import pytest
import scipy.fft

# By a pattern of their names, with the reason.
EXCLUDED = {
    r"longdouble|float128|complex256": "Heddle has no long double",
    r"pocketfft.*(_out\b|_out_)": "scipy's signatures have no `out`",
    r"pocketfft.*::test_rfftn$": "it repeats an axis, which scipy refuses",
    r"pocketfft.*::test_ifft\[": "it asks for the wording of one of numpy's errors",
    r"test_basic.*test_fft_with_order\[fftn-.*-float32": "it wants two layouts to agree to the last bits",
    r"test_multiprocess\[irfft": "it wants the exact zeros that scipy's own back end gives in a new process",
}
NAMES = [name + suffix for name in ("fft", "ifft", "rfft", "irfft") for suffix in ("", "2", "n")] + [
    "hfft",
    "ihfft",
]


def pytest_configure():
    scipy.fft.set_global_backend(heddle.fft, only=True)


@pytest.fixture(autouse=True)
def numpy_calls_heddle(request, monkeypatch):
    if request.module.__name__.startswith("numpy."):
        for name in NAMES:
            monkeypatch.setattr(np.fft, name, getattr(heddle.fft, name))


def pytest_collection_modifyitems(items):
    for item in items:
        for pattern, reason in EXCLUDED.items():
            if re.search(pattern, f"{item.module.__name__}::{item.name}"):
                item.add_marker(pytest.mark.skip(reason))
