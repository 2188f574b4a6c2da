"""What differs between array libraries: how to lend an array, make one, and find the current stream.

No library is imported here until one of its arrays arrives.
"""

import sys
from collections.abc import Hashable
from typing import Any

from . import _native
from ._errors import ArgumentError

_LEGACY_STREAM = 1  # DLPack's number for CUDA's legacy default stream, and CUDA's own handle for it.


class Framework:
    """Any producer of DLPack, of whose streams nothing is known: a call waits for its result."""

    waits = True

    def export(self, array: Any) -> object:
        """Returns what the extension reads, with no copy."""
        on_gpu = array.__dlpack_device__()[0] in (2, 13)
        return array.__dlpack__(stream=_LEGACY_STREAM) if on_gpu else array.__dlpack__()

    def lend(self, array: Any) -> object:
        """As `export`, for an array from `empty`, which needs no checks."""
        return self.export(array)

    def stream(self, array: Any) -> int:
        return _LEGACY_STREAM

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        raise ArgumentError(f"Heddle cannot make a new {type(like).__name__}; pass one as out=")

    def layout(self, array: Any) -> Hashable:
        """Differs whenever the shape, the dtype or the strides do."""
        return array.shape, array.dtype, array.strides


class NumPy(Framework):
    def export(self, array: Any) -> object:
        return array

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return sys.modules["numpy"].empty(shape, "uint16" if dtype == "bfloat16" else dtype)


class PyTorch(Framework):
    waits = False

    def __init__(self) -> None:
        self._torch = torch = sys.modules["torch"]
        # Tensor.__dlpack__ and current_stream each take several microseconds, which these two do not.
        self._to_dlpack = torch.utils.dlpack.to_dlpack
        self._current_stream = getattr(
            torch._C,
            "_cuda_getCurrentRawStream",
            lambda device: torch.cuda.current_stream(device).cuda_stream,
        )

    def export(self, array: Any) -> object:
        if array.is_conj() or array.is_neg():
            raise ArgumentError("a tensor is a lazy conjugate or negation; call resolve_conj().resolve_neg()")
        if array.requires_grad and self._torch.is_grad_enabled():
            raise ArgumentError("a tensor requires a gradient, which Heddle does not compute; call detach()")
        return self._to_dlpack(array)

    def lend(self, array: Any) -> object:
        return self._to_dlpack(array)

    def stream(self, array: Any) -> int:
        return self._current_stream(array.get_device()) if array.is_cuda else 0

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return like.new_empty(size=shape, dtype=getattr(self._torch, dtype))  # By keyword, it parses faster.

    def layout(self, array: Any) -> Hashable:
        return array.shape, array.dtype, array.stride()


class CuPy(Framework):
    waits = False

    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=-1)  # No waiting, since the launch is on the array's own stream.

    def stream(self, array: Any) -> int:
        return int(self._cupy.cuda.get_current_stream(array.data.device_id).ptr)

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        if like.data.device_id == self._cupy.cuda.runtime.getDevice():
            return self._cupy.ndarray(shape, dtype)  # What `cupy.empty` calls, a microsecond sooner.
        with like.device:
            return self._cupy.ndarray(shape, dtype)


class Jax(Framework):
    """JAX neither shows its stream nor lets an array be written, so its calls go through `_jax`."""

    def export(self, array: Any) -> object:
        return _native.Outline(array.shape, array.dtype.name)

    def layout(self, array: Any) -> Hashable:
        return array.shape, array.dtype


_KNOWN = [
    ("numpy", "ndarray", NumPy),
    ("torch", "Tensor", PyTorch),
    ("cupy", "ndarray", CuPy),
    ("jax", "Array", Jax),
]
_by_type: dict[type, Framework] = {}
_by_class: dict[type[Framework], Framework] = {}


def _identify(array: object, role: str) -> type[Framework]:
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].core.Tracer):
        return Jax
    for module, name, framework in _KNOWN:
        if module in sys.modules and isinstance(array, getattr(sys.modules[module], name)):
            return framework
    if hasattr(array, "__dlpack__"):
        return Framework
    raise ArgumentError(f"{role} must be an array that supports DLPack, not a {type(array).__name__}")


def framework_of(array: object, role: str) -> Framework:
    framework = _by_type.get(type(array))
    if framework is None:
        kind = _identify(array, role)
        framework = _by_type[type(array)] = _by_class.setdefault(kind, kind())
    return framework


def export(framework: Framework, value: Any, role: str) -> object:
    """Lends an array, or the pair that a planar one is. Another library's may be in use on another stream."""
    if type(value) is tuple:
        return tuple(export(framework, part, role) for part in value)
    if framework_of(value, role) is not framework:
        raise ArgumentError(f"{role} is a {type(value).__name__} of another library than the input's")
    return framework.export(value)
