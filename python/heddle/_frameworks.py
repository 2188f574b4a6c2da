"""What differs between array libraries: how to lend an array, make one, and find the current stream.

No library is imported here until one of its arrays arrives.
"""

import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from . import _native
from ._errors import ArgumentError, OutOfMemoryError

_LEGACY_STREAM = 1  # DLPack's number for CUDA's legacy default stream.
# The types that numpy lacks travel as their bits.
_NUMPY_BITS = {"bfloat16": "uint16", "complex32": "uint32", "float8_e4m3fn": "uint8", "float8_e5m2": "uint8"}


def _not_lent(role: str, error: Exception) -> ArgumentError:
    return ArgumentError(f"{role} cannot be shared through DLPack: {error}")


def _no_workspace(size: int) -> OutOfMemoryError:
    return OutOfMemoryError(f"a workspace of {size} bytes does not fit on the GPU")


class Framework:
    """Any producer of DLPack, of whose streams nothing is known: a call waits for its result."""

    def export(self, array: Any, role: str) -> object:
        """Returns what the extension reads, with no copy. `role` is what errors call the array."""
        try:
            options = {"stream": _LEGACY_STREAM} if array.__dlpack_device__()[0] in (2, 13) else {}
            try:
                # Only from this version on can DLPack say that an array is read-only.
                return array.__dlpack__(max_version=(1, 0), copy=False, **options)
            except (TypeError, NotImplementedError):
                return array.__dlpack__(**options)
        except Exception as error:
            raise _not_lent(role, error) from error

    def lend(self, array: Any) -> object:
        """As `export`, for an array from `empty`, which needs no checks."""
        return self.export(array, "output")

    def stream(self, array: Any) -> int:
        """Or -1 if it is unknown. A launch then takes the legacy default stream, and waits."""
        return -1

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        raise ArgumentError(f"Heddle cannot make a new {type(like).__name__}; pass one as out=")

    def workspace(self, size: int, like: Any) -> object:
        """Lends this many bytes to one launch on the current stream. None leaves that to Heddle's pool."""
        return None

    def mark_written(self, array: Any) -> None:
        """Tells the library that one of its arrays, or a pair of them, has changed behind its back."""

    def is_recording(self) -> bool:
        """Whether the library is recording its operations, among which a plain launch would be missing."""
        return False

    def needs_operator(self, values: Iterable[Any]) -> bool:
        """Whether a call that a plain launch has refused is one for the library's own operator."""
        return False

    def layout(self, array: Any, role: str) -> Hashable:
        """Differs whenever the shape, the dtype or the strides do."""
        return self.outline(array, role)

    def outline(self, array: Any, role: str) -> tuple[tuple[int, ...], str, tuple[int, ...]]:
        """The shape, the dtype and the strides in elements."""
        return _native.describe(self.export(array, role), role)

    def from_numpy(self, array: Any, like: Any) -> Any:
        raise ArgumentError(
            f"Heddle cannot make a {type(like).__name__} of a constant; pass that as an argument"
        )


class NumPy(Framework):
    def export(self, array: Any, role: str) -> object:
        return array

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return sys.modules["numpy"].empty(shape, _NUMPY_BITS.get(dtype, dtype))

    def layout(self, array: Any, role: str) -> Hashable:
        return array.shape, array.dtype, array.strides

    def from_numpy(self, array: Any, like: Any) -> Any:
        return array


def is_dtensor(array: object) -> bool:
    """It does not import the class, which takes long."""
    return hasattr(type(array), "placements")


class PyTorch(Framework):
    def __init__(self) -> None:
        self._torch = torch = sys.modules["torch"]
        self._tensor = torch.Tensor
        # Tensor.__dlpack__ and current_stream each take several microseconds, which these two do not.
        self._to_dlpack = torch.utils.dlpack.to_dlpack
        self._internals = torch._C  # Only a build for CUDA has its function for the stream.
        self._is_jit_tracing = torch._C._is_tracing
        self._dispatch_modes = torch._C._len_torch_dispatch_stack
        self._function_modes = torch._C._len_torch_function_stack
        self._forward_ad = torch.autograd.forward_ad
        self._increment_version = torch.autograd.graph.increment_version

    def export(self, array: Any, role: str) -> object:
        if array.is_conj() or array.is_neg():
            raise ArgumentError(f"{role} is a lazy conjugate or negation")
        if array.requires_grad and self._torch.is_grad_enabled():
            raise ArgumentError(f"{role} requires a gradient")
        if type(array) is not self._tensor and is_dtensor(array):
            raise ArgumentError(f"{role} is sharded")
        try:
            return self._to_dlpack(array)
        except (BufferError, RuntimeError) as error:
            raise _not_lent(role, error) from error

    def lend(self, array: Any) -> object:
        return self._to_dlpack(array)

    def stream(self, array: Any) -> int:
        return self._internals._cuda_getCurrentRawStream(array.get_device()) if array.is_cuda else 0

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return like.new_empty(size=shape, dtype=getattr(self._torch, dtype))  # By keyword, it parses faster.

    def workspace(self, size: int, like: Any) -> object:
        try:
            return self.lend(self.empty((size,), "uint8", like))
        except self._torch.cuda.OutOfMemoryError as error:
            raise _no_workspace(size) from error

    def mark_written(self, array: Any) -> None:
        for plane in array if type(array) is tuple else (array,):
            self._increment_version(plane)

    def is_recording(self) -> bool:
        if self._is_jit_tracing() or self._dispatch_modes() or self._forward_ad._current_level >= 0:
            return True
        if not self._function_modes():  # Quicker than the question below.
            return False
        fx_tracer = getattr(sys.modules.get("torch.fx.experimental.proxy_tensor"), "get_proxy_mode", None)
        return fx_tracer is not None and fx_tracer() is not None

    def needs_operator(self, values: Iterable[Any]) -> bool:
        torch = self._torch
        if torch._C._are_functorch_transforms_active() or torch._C._is_any_autocast_enabled():
            return True
        return any(
            self.needs_operator(value.values() if isinstance(value, Mapping) else value)
            if isinstance(value, tuple | Mapping)
            else isinstance(value, torch.Tensor)
            and (
                value.is_conj()
                or value.is_neg()
                or value.is_meta
                or is_dtensor(value)
                or (value.requires_grad and torch.is_grad_enabled())
            )
            for value in values
        )

    def layout(self, array: Any, role: str) -> Hashable:
        try:
            layout = array.shape, array.dtype, array.stride()
        except RuntimeError as error:
            raise _not_lent(role, error) from error
        return layout if type(array) is self._tensor else self.outline(array, role)

    def outline(self, array: Any, role: str) -> tuple[tuple[int, ...], str, tuple[int, ...]]:
        """It serves for tensors that cannot be lent, and has `torch.compile` guard on any symbolic number."""
        try:
            strides = tuple(map(int, array.stride()))
        except RuntimeError as error:
            raise _not_lent(role, error) from error
        return tuple(map(int, array.shape)), str(array.dtype).removeprefix("torch."), strides

    def from_numpy(self, array: Any, like: Any) -> Any:
        if self.is_recording():
            return self._torch.tensor(array, device=like.device)
        # It is kept for later calls, so no mode of this one may have a part in it.
        with self._torch.inference_mode(False), self._torch._C._DisableFuncTorch():
            return self._torch.from_numpy(array).to(like.device)


class CuPy(Framework):
    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]

    def export(self, array: Any, role: str) -> object:
        # DLPack counts strides in elements, and CuPy would round these.
        if not array.flags.c_contiguous and any(
            extent > 1 and stride % array.itemsize
            for extent, stride in zip(array.shape, array.strides, strict=True)
        ):
            raise ArgumentError(f"{role} must be an array with whole-element strides")
        try:
            return self.lend(array)
        except (BufferError, ValueError) as error:
            raise _not_lent(role, error) from error

    def lend(self, array: Any) -> object:
        return array.__dlpack__(stream=-1)  # No waiting, since the launch is on the array's own stream.

    def stream(self, array: Any) -> int:
        return int(self._cupy.cuda.get_current_stream(array.data.device_id).ptr)

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        if like.data.device_id == self._cupy.cuda.runtime.getDevice():
            return self._cupy.ndarray(shape, dtype)  # What `cupy.empty` calls, a microsecond sooner.
        with like.device:
            return self._cupy.ndarray(shape, dtype)

    def workspace(self, size: int, like: Any) -> object:
        # CuPy's pool knows nothing of graphs, and would give away memory that each replay writes to.
        if self._cupy.cuda.get_current_stream(like.data.device_id).is_capturing():
            return None
        try:
            return self.lend(self.empty((size,), "uint8", like))
        except MemoryError as error:
            raise _no_workspace(size) from error

    def layout(self, array: Any, role: str) -> Hashable:
        return array.shape, array.dtype, array.strides

    def from_numpy(self, array: Any, like: Any) -> Any:
        with like.device:
            return self._cupy.asarray(array)


class Jax(Framework):
    """JAX neither shows its stream nor lets an array be written, so its calls go through `_jax`."""

    def export(self, array: Any, role: str) -> object:
        return _native.Outline(array.shape, array.dtype.name)

    def layout(self, array: Any, role: str) -> Hashable:
        return array.shape, array.dtype

    def from_numpy(self, array: Any, like: Any) -> Any:
        with sys.modules["jax"].ensure_compile_time_eval():
            return sys.modules["jax"].numpy.asarray(array)


_KNOWN = [
    ("numpy", "ndarray", NumPy),
    ("torch", "Tensor", PyTorch),
    ("cupy", "ndarray", CuPy),
    ("jax", "Array", Jax),
]
_by_type: dict[type, Framework] = {}
_by_class: dict[type[Framework], Framework] = {}
known_framework = _by_type.get
"""Of a type of array that has been seen before."""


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


def is_array(value: object) -> bool:
    if type(value) in _by_type:
        return True
    return (
        hasattr(value, "shape")
        and hasattr(value, "dtype")
        and type(value).__module__ != "numpy"
        or type(value).__name__ == "ndarray"
    )


def describe(array: Any, role: str) -> dict[str, Any]:
    """As a spec does."""
    shape, dtype, strides = framework_of(array, role).outline(array, role)
    described: dict[str, Any] = {"shape": shape, "dtype": dtype}
    # Dense arrays leave their strides out, to share the cache's and bundles' entries with written specs.
    dense = 1
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        if extent > 1 and stride != dense and 0 not in shape:
            described["strides"] = strides
        dense *= extent
    return described


def is_compiling() -> bool:
    """Whether `torch.compile` is reading the caller. It can read this function, and little else here."""
    return False


# Dynamo reads this instead, as it does for its own wrappers. So a plain call need not look for PyTorch.
is_compiling.__dict__["_torchdynamo_inline"] = lambda: True


def export(framework: Framework, value: Any, role: str) -> object:
    """Lends an array, or the pair that a planar one is. Another library's may be in use on another stream."""
    if known_framework(type(value)) is not framework:
        if type(value) is tuple:
            return tuple([export(framework, part, role) for part in value])
        if framework_of(value, role) is not framework:
            raise ArgumentError(f"{role} is a {type(value).__name__} of another library than the input's")
    return framework.export(value, role)
