"""The functions of `numpy.fft`, and the transforms that scipy adds to those."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy

from .._errors import TraceError
from . import dtypes
from .array import Traced, add_op, implements
from .views import as_list, axes_of, axis_of

_FOURIER = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")


def transform(
    name: str, x: Traced, lengths: Sequence[Any] | None, axes: Sequence[int], norm: str | None, **keys: Any
) -> Traced:
    """The spec's op of that name. A length of -1 is the axis's default."""
    if not axes:
        return x
    op = {"op": name, **keys, "axes": list(axes)}
    if lengths is not None:
        op["n"] = list(lengths)
    if norm not in (None, "backward"):
        op["norm"] = norm
    dtype = dtypes.complex_of(x.type)
    is_real = name in ("irfft", "hfft") or (name not in _FOURIER and x.kind != "c")
    return add_op(op, x, dtype=dtypes.real_of(dtype) if is_real else dtype)


def _along_one(name: str, a: Traced, n: Any = None, axis: int = -1, norm: str | None = None) -> Traced:
    if n is not None and n < 1:
        raise TraceError(f"a transform's length is at least 1, not {n}")
    return transform(name, a, None if n is None else [n], [axis_of(axis, a.ndim)], norm)


def _along_several(
    name: str, default: Any, a: Traced, s: Any = None, axes: Any = ..., norm: str | None = None
) -> Traced:
    axes = default if axes is ... else axes
    own = axes_of(range(-len(s), 0) if axes is None and s is not None else axes, a.ndim)
    lengths = (
        None
        if s is None
        else [
            a.shape[axis] if n == -1 else -1 if n is None else n
            for n, axis in zip(as_list(s), own, strict=True)
        ]
    )
    return transform(name, a, lengths, own, norm)


def _has_no_axes(a: Traced, s: Any = None, axes: Any = None, norm: str | None = None) -> bool:
    """numpy then returns the array itself."""
    return a.ndim == 0 or [] in (as_list(s), as_list(axes))


def _shifted(name: str, x: Traced, axes: Any = None) -> Traced:
    own = axes_of(axes, x.ndim)
    return add_op({"op": name, "axes": own}, x) if own else x


for _name in _FOURIER:
    implements(getattr(numpy.fft, _name))(functools.partial(_along_one, _name))
for _name in _FOURIER[:4]:
    for _suffix, _default in {"2": (-2, -1), "n": None}.items():
        implements(getattr(numpy.fft, _name + _suffix), is_view=_has_no_axes)(
            functools.partial(_along_several, _name, _default)
        )
for _name in ("fftshift", "ifftshift"):
    implements(getattr(numpy.fft, _name))(functools.partial(_shifted, _name))
