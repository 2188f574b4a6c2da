"""numpy's functions that move, repeat and join elements."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy

from .._errors import TraceError
from . import dtypes
from .array import Traced, add_op, as_strong, implements, traced
from .elementwise import common_type, stored_as
from .extent import as_extent, broadcast, same


def as_list(value: Any) -> list[Any]:
    return (
        list(value) if isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0 else [value]
    )


def axis_of(axis: Any, rank: int) -> int:
    if not -rank <= operator.index(axis) < rank:
        raise TraceError(f"axis {axis} is out of range for a rank of {rank}")
    return int(axis) % rank


def axes_of(axes: Any, rank: int) -> list[int]:
    """All of them for None."""
    return list(range(rank)) if axes is None else [axis_of(axis, rank) for axis in as_list(axes)]


def _distinct_axes(axes: Any, rank: int) -> list[int]:
    own = axes_of(axes, rank)
    if len(set(own)) < len(own):
        raise TraceError(f"the axes {own} repeat")
    return own


implements(numpy.shape)(lambda a: a.shape)
implements(numpy.ndim)(lambda a: a.ndim)
implements(numpy.iscomplexobj)(lambda x: x.kind == "c")
implements(numpy.isrealobj)(lambda x: x.kind != "c")
implements(numpy.result_type)(
    lambda *given: numpy.result_type(*[a.dtype if isinstance(a, Traced) else a for a in given])
)
implements(numpy.copy)(
    lambda a: Traced(a.shape, a.type, (a,), formula="{0}", is_stored_so=a.is_stored_so, bounds=a.bounds)
)
implements(numpy.ravel, is_view=True)(lambda a: a.reshape(-1))


@implements(numpy.reshape, is_view=True)
def _reshape(a: Traced, shape: Any) -> Traced:
    result = add_op({"op": "reshape", "shape": list(map(as_extent, as_list(shape)))}, a)
    first = a.arguments[0] if a.op and a.op["op"] == "reshape" else a
    if same(result.shape, first.shape):
        return first
    result.arguments = (first,)
    result.op = {"op": "reshape", "shape": result.shape}
    return result


@implements(numpy.transpose, is_view=True)
def _transpose(a: Traced, axes: Any = None) -> Traced:
    order = axes_of(axes, a.ndim)[:: -1 if axes is None else 1]
    moved = [axis for axis in order if not same(a.shape[axis], 1)]
    if sorted(order) == list(range(a.ndim)) and moved == sorted(moved):
        return a.reshape([a.shape[axis] for axis in order])
    if a.op and a.op["op"] == "transpose" and len(order) == a.ndim:
        return _transpose(a.arguments[0], [a.op["axes"][axis] for axis in order])
    return add_op({"op": "transpose", "axes": order}, a)


@implements(numpy.moveaxis, is_view=True)
def _moveaxis(a: Traced, source: Any, destination: Any) -> Traced:
    moving = _distinct_axes(source, a.ndim)
    order = [axis for axis in range(a.ndim) if axis not in moving]
    for place, axis in sorted(zip(_distinct_axes(destination, a.ndim), moving, strict=True)):
        order.insert(place, axis)
    return a.transpose(order)


@implements(numpy.swapaxes, is_view=True)
def _swapaxes(a: Traced, axis1: int, axis2: int) -> Traced:
    first, second = axes_of((axis1, axis2), a.ndim)
    return a.transpose([{first: second, second: first}.get(axis, axis) for axis in range(a.ndim)])


implements(numpy.matrix_transpose, is_view=True)(lambda x: x.mT)


@implements(numpy.expand_dims, is_view=True)
def _expand_dims(a: Traced, axis: Any = 0) -> Traced:
    rank = a.ndim + len(as_list(axis))
    added, extents = _distinct_axes(axis, rank), iter(a.shape)
    return a.reshape([1 if k in added else next(extents) for k in range(rank)])


@implements(numpy.squeeze, is_view=True)
def _squeeze(a: Traced, axis: Any = None) -> Traced:
    dropped = [k for k in range(a.ndim) if a.shape[k] == 1] if axis is None else axes_of(axis, a.ndim)
    if any(a.shape[k] != 1 for k in dropped):
        raise TraceError(f"the axes {dropped} of the shape {a.shape} must have an extent of 1")
    return a.reshape([extent for k, extent in enumerate(a.shape) if k not in dropped])


@implements(numpy.broadcast_to, is_view=True)
def _broadcast_to(array: Traced, shape: Any) -> Traced:
    extents = tuple(map(as_extent, as_list(shape)))
    if not same(broadcast([array.shape, extents]), extents):
        raise TraceError(f"the shape {array.shape} does not broadcast to {extents}")
    array = array.reshape((1,) * (len(extents) - array.ndim) + array.shape)
    names = [f"a{axis}" for axis in range(array.ndim)]
    sizes = {
        name: new for name, old, new in zip(names, array.shape, extents, strict=True) if not same(old, new)
    }
    pattern = " ".join("1" if name in sizes else name for name in names) + " -> " + " ".join(names)
    return add_op({"op": "repeat", "pattern": pattern, "sizes": sizes}, array) if sizes else array


@implements(numpy.broadcast_arrays, is_view=True)
def _broadcast_arrays(*given: Any) -> tuple[Traced, ...]:
    arrays = list(map(as_strong, given))
    return tuple(_broadcast_to(array, broadcast(other.shape for other in arrays)) for array in arrays)


@implements(numpy.repeat)
def _repeat(a: Traced, repeats: Any, axis: int | None = None) -> Traced:
    a, axis = (a.reshape(-1), 0) if axis is None else (a, axis_of(axis, a.ndim))
    if len(as_list(repeats)) != 1:
        raise TraceError("all elements must repeat equally often; use take")
    repeats = as_extent(as_list(repeats)[0])
    before, after = a.shape[: axis + 1], a.shape[axis + 1 :]
    repeated = _broadcast_to(_expand_dims(a, axis + 1), (*before, repeats, *after))
    return repeated.reshape((*before[:-1], before[-1] * repeats, *after))


@implements(numpy.tile)
def _tile(A: Traced, reps: Any) -> Traced:
    rank = max(A.ndim, len(as_list(reps)))
    counts, extents = (
        [1] * (rank - len(own)) + own for own in (list(map(as_extent, as_list(reps))), list(A.shape))
    )
    pairs = list(zip(counts, extents, strict=True))
    spread = A.reshape([extent for _, own in pairs for extent in (1, own)])
    return _broadcast_to(spread, list(itertools.chain(*pairs))).reshape(list(map(math.prod, pairs)))


@implements(numpy.flip, is_view=True)
def _flip(m: Traced, axis: Any = None) -> Traced:
    axes = axes_of(axis, m.ndim)
    return add_op({"op": "flip", "axes": axes}, m) if axes else m


@implements(numpy.roll)
def _roll(a: Traced, shift: Any, axis: Any = None) -> Traced:
    if axis is None:
        return _roll(a.reshape(-1), shift, 0).reshape(a.shape)
    shifts = numpy.array(list(map(as_extent, as_list(shift))), object)
    totals: dict[int, Any] = {}
    for own, along in numpy.broadcast(shifts, numpy.array(axes_of(axis, a.ndim), object)):
        totals[along] = totals[along] + own if along in totals else own
    return add_op({"op": "roll", "axes": list(totals), "shift": list(totals.values())}, a) if totals else a


@implements(numpy.pad)
def _pad(array: Traced, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Traced:
    value = traced(constant_values).number
    if not isinstance(value, int | float):
        raise TraceError("constant_values must be one real number")
    value = (
        dtypes.converted(value, dtypes.real_of(array.type))
        if array.kind in "fc"
        else int(bool(value) if array.kind == "b" else value)
    )
    widths = numpy.broadcast_to(numpy.array(pad_width, object), (array.ndim, 2))
    for axis, (before, after) in enumerate(widths):
        op = {"op": "pad", "axis": axis, "before": as_extent(before), "after": as_extent(after), "mode": mode}
        if str(value) not in ("0", "0.0"):
            op["value"] = str(value)
        op = {key: value for key, value in op.items() if key == "axis" or str(value) not in ("0", "constant")}
        if "before" in op or "after" in op:
            array = add_op(op, array)
    return array


@implements(numpy.concatenate)
def _concatenate(arrays: Sequence[Any], axis: int | None = 0) -> Traced:
    pieces = list(map(traced, arrays))
    dtype = common_type(*pieces)
    if axis is None:
        pieces = [(piece.astype(dtype) if piece.is_weak else piece).reshape(-1) for piece in pieces]
    axis = axis_of(axis or 0, pieces[0].ndim)
    if len(pieces) == 1:
        return pieces[0]
    return add_op(
        {"op": "concatenate", "axis": axis, "with": None}, *[stored_as(piece, dtype) for piece in pieces]
    )


@implements(numpy.stack)
def _stack(arrays: Sequence[Any], axis: int = 0) -> Traced:
    pieces = list(map(as_strong, arrays))
    if not all(same(piece.shape, pieces[0].shape) for piece in pieces):
        raise TraceError(
            f"the shapes {', '.join(str(piece.shape) for piece in pieces)} differ, and cannot be stacked"
        )
    place = axis_of(axis, pieces[0].ndim + 1)
    shape = (*pieces[0].shape[:place], len(pieces), *pieces[0].shape[place:])
    return Traced(shape, common_type(*pieces), tuple(pieces), op={"op": "map", "axis": place})


@implements(numpy.hstack)
def _hstack(tup: Sequence[Any]) -> Traced:
    pieces = [a if a.ndim > 0 else a.reshape(1) for a in map(as_strong, tup)]
    return _concatenate(pieces, min(pieces[0].ndim - 1, 1))


implements(numpy.vstack)(
    lambda tup: _concatenate([a if a.ndim > 1 else a.reshape(1, -1) for a in map(as_strong, tup)])
)


implements(numpy.append)(
    lambda arr, values, axis=None: _concatenate([as_strong(arr), as_strong(values)], axis)
)


def frames(x: Traced, axis: int, length: int, hop: int) -> Traced:
    """With the elements of each along a new last axis."""
    axis = axis_of(axis, x.ndim)
    return _moveaxis(add_op({"op": "frame", "axis": axis, "length": length, "hop": hop}, x), axis + 1, -1)


@implements(numpy.lib.stride_tricks.sliding_window_view, is_view=True)
def _sliding_window_view(x: Traced, window_shape: Any, axis: Any = None) -> Traced:
    for along, length in zip(axes_of(axis, x.ndim), as_list(window_shape), strict=True):
        x = frames(x, along, length, 1)
    return x
