"""ATen's operators, in numpy's terms.

A rule gets traced arrays, and its result is cast to the operator's dtype. It raises `TraceError` for what
it cannot do, or should leave to PyTorch.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy
import torch

from .._errors import TraceError
from .._trace import dtypes
from .._trace.array import add_op, traced
from .._trace.elementwise import coordinates, expression, full
from .._trace.extent import same
from .._trace.indexing import sliced
from .._trace.sums import overlap_add
from .._trace.transforms import transform
from .._trace.views import axes_of, axis_of, frames

# A sum over more terms, or a product of two wider matrices, is better done by cuBLAS.
_MOST_TERMS, _MOST_COLUMNS = 256, 128
_NO_END = 2**63 - 1

RULES: dict[Any, Callable[..., Any]] = {}
"""By an operator's packet of overloads."""


def _add(names: str, rule: Callable[..., Any]) -> None:
    RULES.update({getattr(torch.ops.aten, name): rule for name in names.split()})


def _rule(names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(rule: Callable[..., Any]) -> Callable[..., Any]:
        _add(names, rule)
        return rule

    return register


def _ufunc(function: Any) -> Callable[..., Any]:
    return lambda *values: function(*map(traced, values))


# Transforms. Their `scaling` is 0 for none, 1 for the root of the length, and 2 for the length.

TRANSFORMS = {torch.ops.aten._fft_c2c, torch.ops.aten._fft_r2c, torch.ops.aten._fft_c2r}
_NORMS = ("backward", "ortho", "forward")


@_rule("_fft_c2c")
def _fft_c2c(x: Any, dim: list[int], scaling: int, forward: bool) -> Any:
    return transform("fft" if forward else "ifft", x, None, dim, _NORMS[scaling if forward else 2 - scaling])


@_rule("_fft_r2c")
def _fft_r2c(x: Any, dim: list[int], scaling: int, onesided: bool) -> Any:
    return transform("rfft" if onesided else "fft", x, None, dim, _NORMS[scaling])


@_rule("_fft_c2r")
def _fft_c2r(x: Any, dim: list[int], scaling: int, last_length: int) -> Any:
    # PyTorch pads the bins first, and a transform that is not given those zeros can skip them.
    while x.op and x.op.keys() == {"op", "axis", "after"} and x.op["axis"] == dim[-1]:
        x = x.arguments[0]
    return transform("irfft", x, [-1] * (len(dim) - 1) + [last_length], dim, _NORMS[2 - scaling])


# Elementwise work

for _name in [
    "abs",
    "sqrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "floor",
    "ceil",
    "trunc",
    "isnan",
    "hypot",
    "maximum",
    "minimum",
    "remainder",
    "floor_divide",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "bitwise_not",
    "logical_and",
    "logical_or",
    "logical_xor",
    "logical_not",
    "where",
]:
    _add(_name, _ufunc(getattr(numpy, _name)))
for _name, _function in {
    "mul": numpy.multiply,
    "neg": numpy.negative,
    "atan": numpy.arctan,
    "atan2": numpy.arctan2,
    "_conj conj_physical _conj_physical": numpy.conj,
    "_neg_view": numpy.negative,
    "eq": numpy.equal,
    "ne": numpy.not_equal,
    "lt": numpy.less,
    "le": numpy.less_equal,
    "gt": numpy.greater,
    "ge": numpy.greater_equal,
    "__lshift__ bitwise_left_shift": numpy.left_shift,
    "__rshift__ bitwise_right_shift": numpy.right_shift,
}.items():
    _add(_name, _ufunc(_function))


def _scaled(x: Any, alpha: Any) -> Any:
    return x if same(alpha, 1) else traced(x) * alpha


_add("add", lambda a, b, alpha=1: a + _scaled(b, alpha))
_add("sub", lambda a, b, alpha=1: a - _scaled(b, alpha))
_add("rsub", lambda a, b, alpha=1: b - _scaled(a, alpha))
_add("reciprocal", lambda x: 1 / x)
_add("rsqrt", lambda x: 1 / numpy.sqrt(x))
_add("sigmoid", lambda x: 1 / (1 + numpy.exp(-x)))
_add("silu", lambda x: x / (1 + numpy.exp(-x)))
_add("relu", lambda x: numpy.maximum(x, 0))
_add("round", numpy.round)
_add("erf", lambda x: expression("erf({0})", dtypes.inexact(x.type), x))
_add("complex", lambda re, im: expression("complex({0}, {1})", dtypes.complex_of(re.type), re, im))
_add("polar", lambda size, angle: expression("{0} * cis({1})", dtypes.complex_of(size.type), size, angle))
_add("sgn sign", lambda x: numpy.where(numpy.isnan(x), 0, numpy.sign(x)) if x.kind == "f" else numpy.sign(x))
_add("clamp clamp_min", lambda x, min=None, max=None: numpy.clip(x, min, max))
_add("clamp_max", lambda x, max: numpy.clip(x, None, max))
_add("masked_fill", lambda x, mask, value: numpy.where(mask, traced(value).astype(x.type), x))
_add("clone _to_copy alias detach lift_fresh_copy", lambda x, **_: x)
_add("copy", lambda x, given, non_blocking=False: numpy.broadcast_to(given, x.shape))
_add("view_as_real", lambda x: add_op({"op": "as_real"}, x, dtype=dtypes.real_of(x.type)))
_add("view_as_complex", lambda x: add_op({"op": "as_complex"}, x, dtype=dtypes.complex_of(x.type)))


@_rule("angle")
def _angle(x: Any) -> Any:
    """Unlike numpy's, that of -0 is 0."""
    if x.kind == "c":
        return numpy.angle(x)
    return expression("where(isnan({0}), {0}, where({0} < 0, pi, 0))", dtypes.inexact(x.type), x)


@_rule("pow")
def _pow(a: Any, b: Any) -> Any:
    return 1 / numpy.sqrt(a) if same(b, -0.5) else numpy.power(traced(a), b)


@_rule("div")
def _div(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode == "trunc":
        raise TraceError("a division that rounds towards 0 has no rule")
    return traced(a) // b if rounding_mode else traced(a) / b


@_rule("gelu")
def _gelu(x: Any, approximate: str = "none") -> Any:
    inner = (
        "erf({0} * 0.7071067811865476)"
        if approximate == "none"
        else "tanh(0.7978845608028654 * ({0} + 0.044715 * {0} ** 3))"
    )
    return expression(f"0.5 * {{0}} * (1 + {inner})", x.type, x)


# New arrays


for _name, _value in {"zeros": 0, "ones": 1}.items():
    _add(_name, functools.partial(lambda value, size, **_: full(size, value), _value))
    _add(f"{_name}_like", functools.partial(lambda value, x, **_: full(x.shape, value), _value))
    _add(f"new_{_name}", functools.partial(lambda value, x, size, **_: full(size, value), _value))
_add("full", lambda size, value, **_: full(size, value))
_add("full_like", lambda x, value, **_: full(x.shape, value))
_add("scalar_tensor", lambda value, **_: full((), value))


@_rule("arange")
def _arange(*ends: Any, **_: Any) -> Any:
    if any(isinstance(end, float) for end in ends):
        raise TraceError("a range of floats has no rule")
    if len(ends) == 1:
        return coordinates(ends[0])
    start, stop, step = (*ends, 1)[:3]
    return coordinates(len(range(start, stop, step))) * step + start


# Views


@_rule("view _unsafe_view reshape")
def _view(x: Any, shape: Any) -> Any:
    if isinstance(shape, torch.dtype):
        raise TraceError("the bits of one dtype cannot be read as another")
    return x.reshape(shape)


@_rule("expand")
def _expand(x: Any, shape: Any, implicit: bool = False) -> Any:
    own = (1,) * (len(shape) - x.ndim) + x.shape
    return numpy.broadcast_to(x, [old if same(new, -1) else new for old, new in zip(own, shape, strict=True)])


@_rule("squeeze")
def _squeeze(x: Any, dim: Any = None) -> Any:
    return x.squeeze([axis for axis in axes_of(dim, x.ndim) if same(x.shape[axis], 1)])


@_rule("slice")
def _slice(x: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Any:
    return sliced(x, axis_of(dim, x.ndim), start, None if same(end, _NO_END) else end, step)


@_rule("select")
def _select(x: Any, dim: int, index: Any) -> Any:
    axis = axis_of(dim, x.ndim)
    if x.op == {"op": "as_real"} and axis == x.ndim - 1:  # This is how PyTorch takes a part.
        return (numpy.real, numpy.imag)[index](x.arguments[0])
    return x[(slice(None),) * axis + (index,)]


@_rule("split_with_sizes")
def _split_with_sizes(x: Any, sizes: list[int], dim: int = 0) -> Any:
    return numpy.split(x, list(itertools.accumulate(sizes))[:-1], dim)


def _padded(x: Any, margins: list[Any], mode: Any, value: Any = 0) -> Any:
    """The margins are those of the last axis first, and a negative one crops."""
    widths = [(0, 0)] * x.ndim
    for k, (before, after) in enumerate(zip(margins[::2], margins[1::2], strict=True)):
        crops = [isinstance(margin, int) and margin < 0 for margin in (before, after)]
        if any(crops) and mode != "constant":
            raise TraceError("only a constant pad can crop")
        x = sliced(x, x.ndim - 1 - k, -before if crops[0] else None, after if crops[1] else None)
        widths[-1 - k] = 0 if crops[0] else before, 0 if crops[1] else after
    return numpy.pad(x, widths, mode, constant_values=value)


def _among_zeros(x: Any, extent: int, dim: int, start: Any, end: Any, step: int = 1) -> Any:
    if step != 1:
        raise TraceError("a strided slice cannot be put back")
    before = slice(start, end).indices(extent)[0]
    axis = axis_of(dim, x.ndim)
    return numpy.pad(
        x, [(before, extent - before - x.shape[axis]) if k == axis else (0, 0) for k in range(x.ndim)]
    )


@_rule("slice_scatter")
def _slice_scatter(
    x: Any, piece: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    placed = _among_zeros(piece.astype(x.type), x.shape[dim], dim, start, end, step)
    inside = _among_zeros(full([piece.shape[dim]], True), x.shape[dim], 0, start, end)
    filler = x.arguments[0] if x.op and x.op["op"] == "cast" else x
    is_zero = filler.formula in ("0", "0.0", "0.0j")
    return (
        placed
        if is_zero
        else numpy.where(inside.reshape(-1, *[1] * (x.ndim - 1 - axis_of(dim, x.ndim))), placed, x)
    )


@_rule("unfold_backward")
def _unfold_backward(x: Any, shape: Any, dim: int, size: int, step: int) -> Any:
    axis = axis_of(dim, len(shape))
    pieces: Any = numpy.moveaxis(x, -1, axis + 1)
    return overlap_add(pieces, axis, shape[axis], hop=step)


@_rule("index")
def _index(x: Any, indices: list[Any]) -> Any:
    return x[tuple(slice(None) if index is None else index for index in indices)]


@_rule("index_add")
def _index_add(x: Any, dim: int, index: Any, pieces: Any, alpha: Any = 1) -> Any:
    axis = axis_of(dim, x.ndim)
    windows: Any = numpy.expand_dims(_scaled(pieces, alpha), axis + 1)
    return x + overlap_add(windows, axis, x.shape[axis], starts=index)


_add("permute", numpy.transpose)
_add("transpose", numpy.swapaxes)
_add("t", numpy.transpose)
_add("unsqueeze", numpy.expand_dims)
_add("unbind", lambda x, dim=0: numpy.unstack(x, axis=dim))
_add("split", lambda x, size, dim=0: numpy.split(x, range(size, x.shape[dim], size), dim))
_add("flip", numpy.flip)
_add("roll", lambda x, shifts, dims=(): numpy.roll(x, shifts, dims or None))
_add("repeat", numpy.tile)
_add("cat", lambda pieces, dim=0: numpy.concatenate(pieces, dim))
_add("stack", lambda pieces, dim=0: numpy.stack(pieces, dim))
_add("unfold", frames)
_add("index_select", lambda x, dim, index: numpy.take(x, index.reshape(-1), dim))
_add("constant_pad_nd", lambda x, margins, value=0: _padded(x, margins, "constant", value))
_add("reflection_pad1d reflection_pad2d reflection_pad3d", lambda x, margins: _padded(x, margins, "reflect"))
_add("replication_pad1d replication_pad2d replication_pad3d", lambda x, margins: _padded(x, margins, "edge"))
_add(
    "slice_backward",
    lambda x, shape, dim, start, end, step: _among_zeros(x, shape[dim], dim, start, end, step),
)
_add(
    "select_backward",
    lambda x, shape, dim, index: _among_zeros(numpy.expand_dims(x, dim), shape[dim], dim, index, None),
)


# Reductions and products


def _reduction(function: Any) -> Callable[..., Any]:
    def rule(x: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
        return function(
            x if dtype is None else x.astype(dtype), None if dim in (None, []) else dim, keepdims=keepdim
        )

    return rule


for _name in ["sum", "mean", "amax", "amin", "argmax", "argmin"]:
    _add(_name, _reduction(getattr(numpy, _name)))
for _name in ["any", "all"]:  # For these, an empty list of axes is not all of them.
    _add(
        _name,
        functools.partial(
            lambda f, x, dim=None, keepdim=False: f(x, dim, keepdims=keepdim), getattr(numpy, _name)
        ),
    )


@_rule("mm bmm")
def _product(a: Any, b: Any) -> Any:
    sides = [extent for extent in (a.shape[-2], b.shape[-1]) if isinstance(extent, int)]
    if (
        a.shape[-1] > _MOST_TERMS
        or min(sides, default=_MOST_COLUMNS + 1) > _MOST_COLUMNS
        or a.type not in ("float32", "complex64")
    ):
        raise TraceError("a product of this size and dtype is left to cuBLAS")
    return a @ b
