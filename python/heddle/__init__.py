"""GPU FFTs, transposes and whole array pipelines, generated from a spec, for PyTorch, CuPy and JAX arrays."""

import importlib
import os
import sys
from typing import Any

from . import _native
from ._apply import apply
from ._errors import (
    ArgumentError,
    Error,
    NoCompilerError,
    NoGpuError,
    OutOfMemoryError,
    SpecError,
    TraceError,
)
from ._fuse import Fused, fuse
from ._plan import Context, Plan, plan

__all__ = [
    "ArgumentError",
    "Context",
    "Error",
    "Fused",
    "NoCompilerError",
    "NoGpuError",
    "OutOfMemoryError",
    "Plan",
    "SpecError",
    "TraceError",
    "apply",
    "fuse",
    "plan",
]
__version__ = _native.version


def __getattr__(name: str) -> Any:
    """These two need numpy and PyTorch, so they are imported when they are first asked for."""
    if name in ("fft", "torch"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


# NVIDIA's wheels, which the frameworks install, hold an NVRTC that suits them.
for _site in sys.path:
    for _package in ("cu13", "cuda_nvrtc"):
        if os.path.isdir(_folder := os.path.join(_site, "nvidia", _package, "lib")):
            _native.add_nvrtc_folder(os.fsencode(_folder))
