"""Prints the host time of one call on a small array, beside that of the framework's own negation."""

import importlib.util
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import heddle
import numpy

OPS = [{"op": "fft"}]
SHAPE = (4, 256)
PLAN = heddle.plan({"input": {"shape": ["batch", 256], "dtype": "complex64"}, "ops": OPS})
FUSED = heddle.fuse(lambda x: numpy.fft.fft(x))


def report(framework: str, wait: Callable[[], object], calls: dict[str, Callable[[], object]]) -> None:
    burst = 100  # Too few to fill the GPU's queue, which would make the host wait.
    for name, call in calls.items():
        times = []
        for _ in range(51):
            start = time.perf_counter()
            for _ in range(burst):
                call()
            times.append((time.perf_counter() - start) / burst)
            wait()
        print(f"{framework:8} {name:22} {1e6 * statistics.median(times):6.1f} us")


def calls_on(x: Any, y: Any, negate: Callable[..., object]) -> dict[str, Callable[[], object]]:
    return {
        "negate, with out": lambda: negate(x, out=y),
        "plan(x, out=y)": lambda: PLAN(x, out=y),
        "negate": lambda: -x,
        "plan(x)": lambda: PLAN(x),
        "apply(x, ops)": lambda: heddle.apply(x, OPS),
        "fused(x)": lambda: FUSED(x),
    }


def time_torch() -> None:
    import torch

    x, y = (torch.zeros(SHAPE, dtype=torch.complex64, device="cuda") for _ in range(2))
    report("PyTorch", torch.cuda.synchronize, calls_on(x, y, torch.neg))


def time_cupy() -> None:
    import cupy

    x, y = (cupy.zeros(SHAPE, "complex64") for _ in range(2))
    report("CuPy", cupy.cuda.Device().synchronize, calls_on(x, y, cupy.negative))


def time_jax() -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    x, negate = jax.numpy.zeros(SHAPE, "complex64"), jax.jit(lambda x: -x)
    report(
        "JAX",
        lambda: negate(x).block_until_ready(),
        {
            "negate, under jit": lambda: negate(x),
            "plan(x)": lambda: PLAN(x),
            "apply(x, ops)": lambda: heddle.apply(x, OPS),
            "fused(x)": lambda: FUSED(x),
        },
    )


if __name__ == "__main__":
    for module, measure in {"torch": time_torch, "cupy": time_cupy, "jax": time_jax}.items():
        if importlib.util.find_spec(module):
            measure()
