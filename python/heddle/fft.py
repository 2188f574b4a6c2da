"""The transforms of `scipy.fft`, on the arrays of any library and within `heddle.fuse`.

The module is also a back end: `scipy.fft.set_backend(heddle.fft)`. `overwrite_x` and `workers` do nothing.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy

from ._errors import ArgumentError, Error
from ._frameworks import is_array
from ._fuse import fuse
from ._options import DEFAULT_BACKEND
from ._trace import Traced, dtypes
from ._trace.elementwise import coordinates
from ._trace.transforms import transform

__ua_domain__ = "numpy.scipy.fft"


class _AxisError(ArgumentError, IndexError):
    """scipy raises either of those."""


class _KindError(Error, TypeError):
    pass


def _integers(given: Any, role: str) -> tuple[int, ...] | None:
    try:
        return (
            None
            if given is None
            else tuple(map(operator.index, given if isinstance(given, Iterable) else [given]))
        )
    except TypeError:
        raise ArgumentError(f"{role} must be an integer or several, not {given!r}") from None


def _axes_and_lengths(shape: tuple[Any, ...], lengths: Any, axes: Any) -> tuple[list[int], Any]:
    rank = len(shape)
    if axes is None and lengths is not None and len(lengths) > rank:
        raise ArgumentError(f"s has {len(lengths)} lengths, for a rank of {rank}")
    if axes is None:
        axes = range(rank - (rank if lengths is None else len(lengths)), rank)
    if not all(-rank <= axis < rank for axis in axes):
        raise _AxisError(f"the axes {list(axes)} are out of range for a rank of {rank}")
    own = [axis % rank for axis in axes]
    if len(set(own)) < len(own):
        raise ArgumentError(f"the axes {list(axes)} repeat")
    if lengths is None:
        return own, None
    if len(lengths) != len(own):
        raise ArgumentError(f"s has {len(lengths)} lengths, for {len(own)} axes")
    return own, [shape[axis] if length == -1 else length for axis, length in zip(own, lengths, strict=True)]


def _end_weights(name: str, kind: int, length: int, is_before: bool) -> Any:
    """What makes a transform orthogonal, before it or after it. None if that is nothing."""
    sums_as = 5 - kind if name.startswith("i") and kind in (2, 3) else kind
    if (sums_as, name.endswith("dct")) == (1, True):
        ends = [0, length - 1]
    elif sums_as == (3 if is_before else 2):
        ends = [0 if name.endswith("dct") else length - 1]
    else:
        return None
    at: Any = coordinates(length)
    return numpy.where((at == ends[0]) | (at == ends[-1]), 2 ** (0.5 if is_before else -0.5), 1.0)


def _traced(
    x: Any, name: str, lengths: Any, axes: Any, norm: str | None, kind: int | None, orthogonal: bool | None
) -> Any:
    x.check_is_current()
    axes, lengths = _axes_and_lengths(x.shape, lengths, axes)
    if not axes and name not in ("fft", "ifft") and kind is None:
        raise ArgumentError(f"{name} needs an axis")
    if name in ("rfft", "ihfft") and x.kind == "c":
        raise _KindError(f"{name} needs real data, not {x.type}")
    counts = list(lengths or [x.shape[axis] for axis in axes])
    if lengths is None and name in ("irfft", "hfft"):
        counts[-1] = 2 * (counts[-1] - 1)
    if any(isinstance(count, int) and count < 1 for count in counts):
        raise ArgumentError(f"the lengths would be {counts}, and each is at least 1")
    x = x if dtypes.is_inexact(x.type) or not axes else x.astype("float64")
    if kind is None:
        return transform(name, x, lengths, axes, norm)

    def weighed(array: Any, is_before: bool) -> Any:
        """A spec's transform is orthogonal just where its norm is "ortho"."""
        for axis, count in zip(axes, counts, strict=True):
            weights = _end_weights(name, kind, count, is_before)
            if weights is not None and orthogonal is not None and orthogonal != (norm == "ortho"):
                weights = weights.astype(dtypes.real_of(dtypes.complex_of(array.type)))
                weights = numpy.pad(weights, (0, max(array.shape[axis] - count, 0)), "edge")[
                    : array.shape[axis]
                ]
                weights = weights.reshape(-1, *[1] * (array.ndim - axis - 1))
                array = array * weights if orthogonal else array / weights
        return array

    return weighed(transform(name, weighed(x, True), lengths, axes, norm, type=kind), False)


_fused = fuse(_traced)


def _as_array(x: Any) -> Any:
    if is_array(x) and not isinstance(x, numpy.ndarray):
        return x
    array = numpy.asarray(x)
    return (
        array if array.dtype.isnative and array.flags.aligned else array.astype(array.dtype.newbyteorder("="))
    )


def _run(
    name: str,
    x: Any,
    s: Any,
    axes: Any,
    norm: Any,
    plan: Any = None,
    kind: Any = None,
    orthogonal: Any = None,
) -> Any:
    if plan is not None:
        raise NotImplementedError("Heddle remembers its own plans, and takes none")
    if norm not in (None, "backward", "ortho", "forward"):
        raise ArgumentError(f'norm is "backward", "ortho" or "forward", not {norm!r}')
    if kind not in (None, 1, 2, 3, 4):
        raise ArgumentError(f"type is 1, 2, 3 or 4, not {kind!r}")
    options = name, _integers(s, "s"), _integers(axes, "axes"), norm, kind, orthogonal
    return _traced(x, *options) if isinstance(x, Traced) else _fused(_as_array(x), *options)


def _one(n: Any) -> Any:
    """Unlike an entry of `s`, an `n` of -1 has no meaning."""
    if n is not None and operator.index(n) < 1:
        raise ArgumentError(f"n is {n}, and a transform's length is at least 1")
    return n


def _named(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"As `scipy.fft.{name}`."
    return function


def _fourier(name: str) -> tuple[Callable[..., Any], ...]:
    def one(
        x: Any,
        n: Any = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: Any = None,
        *,
        plan: Any = None,
    ) -> Any:
        return _run(name, x, _one(n), axis, norm, plan)

    def two(
        x: Any,
        s: Any = None,
        axes: Any = (-2, -1),
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: Any = None,
        *,
        plan: Any = None,
    ) -> Any:
        return _run(name, x, s, axes, norm, plan)

    def many(
        x: Any,
        s: Any = None,
        axes: Any = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: Any = None,
        *,
        plan: Any = None,
    ) -> Any:
        return _run(name, x, s, axes, norm, plan)

    return _named(name, one), _named(name + "2", two), _named(name + "n", many)


def _cosine(name: str) -> tuple[Callable[..., Any], ...]:
    def one(
        x: Any,
        type: int = 2,
        n: Any = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: Any = None,
        orthogonalize: bool | None = None,
    ) -> Any:
        return _run(name, x, _one(n), axis, norm, None, type, orthogonalize)

    def many(
        x: Any,
        type: int = 2,
        s: Any = None,
        axes: Any = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: Any = None,
        orthogonalize: bool | None = None,
    ) -> Any:
        return _run(name, x, s, axes, norm, None, type, orthogonalize)

    return _named(name, one), _named(name + "n", many)


fft, fft2, fftn = _fourier("fft")
ifft, ifft2, ifftn = _fourier("ifft")
rfft, rfft2, rfftn = _fourier("rfft")
irfft, irfft2, irfftn = _fourier("irfft")
hfft, hfft2, hfftn = _fourier("hfft")
ihfft, ihfft2, ihfftn = _fourier("ihfft")
dct, dctn = _cosine("dct")
idct, idctn = _cosine("idct")
dst, dstn = _cosine("dst")
idst, idstn = _cosine("idst")
fftfreq, rfftfreq = numpy.fft.fftfreq, numpy.fft.rfftfreq

_shifted = fuse(lambda x, shift, axes: shift(x, axes))


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` on whose prime factors are at most 11, or for real data 5."""
    if operator.index(target) < 0:
        raise ArgumentError(f"a length is not negative, as {target} is")
    odd = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        for length in odd:  # It grows meanwhile.
            if length < target:
                odd.append(length * prime)
    return min(length << (-(-target // length) - 1).bit_length() for length in odd) if target else 0


def fftshift(x: Any, axes: Any = None) -> Any:
    """As `scipy.fft.fftshift`."""
    shift = numpy.fft.fftshift
    return shift(x, axes) if isinstance(x, Traced) else _shifted(_as_array(x), shift, _integers(axes, "axes"))


def ifftshift(x: Any, axes: Any = None) -> Any:
    """As `scipy.fft.ifftshift`."""
    shift = numpy.fft.ifftshift
    return shift(x, axes) if isinstance(x, Traced) else _shifted(_as_array(x), shift, _integers(axes, "axes"))


def __ua_function__(method: Any, arguments: Any, options: Any) -> Any:
    """Leaves to scipy's next back end any other function, long doubles, and arrays on the host."""
    x = arguments[0] if arguments else options.get("x")
    if method.__name__ not in globals() or options.get("plan") is not None:
        return NotImplemented
    array = x if isinstance(x, Traced) else _as_array(x)
    if isinstance(array, numpy.ndarray) and (
        DEFAULT_BACKEND != "sim" or array.dtype.char not in "?bBhHiIlqefdFD"
    ):
        return NotImplemented
    return globals()[method.__name__](*arguments, **options)
