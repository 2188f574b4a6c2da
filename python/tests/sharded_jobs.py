"""Jobs for the tests of sharded arrays. Their references are written with numpy's names, for any library."""

from collections.abc import Callable
from typing import NamedTuple

import heddle
import numpy as np

GRID = (24, 48, 10)
AXES = (0, 1, 2)


class Job(NamedTuple):
    ops: object
    reference: Callable
    exchanges: int  # On slabs.
    has_filter: bool = False


def _poisson(xp, x, h, coordinates):
    i0, i1, i2 = coordinates
    return xp.fft.irfftn(xp.fft.rfftn(x) / (1 + i0 + 2 * i1 + 3 * i2), x.shape, AXES)


JOBS = {
    "rows": Job([{"op": "rfft"}], lambda xp, x, h, _: xp.fft.rfft(x), 0),
    "grid": Job([{"op": "rfftn"}], lambda xp, x, h, _: xp.fft.rfftn(x), 1),
    "poisson": Job(
        [{"op": "rfftn"}, {"op": "map", "expr": "x / (1 + i0 + 2 * i1 + 3 * i2)"}, {"op": "irfftn"}],
        _poisson,
        2,
    ),
    "filter": Job(
        [{"op": "rfftn"}, {"op": "map", "expr": "x * h"}, {"op": "irfftn"}],
        lambda xp, x, h, _: xp.fft.irfftn(xp.fft.rfftn(x) * h, x.shape, AXES),
        2,
        has_filter=True,
    ),
    "power": Job(
        [{"op": "rfft"}, {"op": "map", "expr": "abs2(x)"}, {"op": "mean", "axes": [0, 1]}],
        lambda xp, x, h, _: (abs(xp.fft.rfft(x)) ** 2).mean((0, 1)),
        0,
    ),
}


def arrays(shape=GRID):
    """An input, a filter, and the coordinates of the half spectrum."""
    random = np.random.default_rng(1)
    half = (*shape[:-1], shape[-1] // 2 + 1)
    return random.normal(size=shape), random.normal(size=half), list(np.indices(half).astype(float))


def runner(job, backend, shape=GRID):
    x, h, _ = arrays(shape)
    spec = {"input": {"shape": x.shape, "dtype": "float64"}, "ops": job.ops}
    if job.has_filter:
        spec["operands"] = {"h": {"shape": h.shape, "dtype": "float64"}}
    plan = heddle.plan(spec, backend=backend)
    return lambda x, h: plan(x, h=h) if job.has_filter else plan(x)


def check_close(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert np.linalg.norm(found - expected) <= 1e-12 * np.linalg.norm(expected)
