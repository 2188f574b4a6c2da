"""GPU FFTs, transposes and whole array pipelines, generated from a spec, for PyTorch, CuPy and JAX arrays."""

import os
import sys

from . import _native
from ._apply import apply
from ._errors import ArgumentError, Error, NoCompilerError, NoGpuError, OutOfMemoryError, SpecError
from ._plan import Context, Plan, plan

__all__ = [
    "ArgumentError",
    "Context",
    "Error",
    "NoCompilerError",
    "NoGpuError",
    "OutOfMemoryError",
    "Plan",
    "SpecError",
    "apply",
    "plan",
]
__version__ = _native.version

# NVIDIA's wheels, which the frameworks install, hold an NVRTC that suits them.
for _site in sys.path:
    for _package in ("cu13", "cuda_nvrtc"):
        if os.path.isdir(_folder := os.path.join(_site, "nvidia", _package, "lib")):
            _native.add_nvrtc_folder(os.fsencode(_folder))
