"""Indexing, and the functions of numpy that cut an array up."""

import itertools
import operator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy

from .._errors import TraceError
from .array import Traced, add_op, implements, traced
from .extent import Extent, as_extent, same
from .views import as_list, axis_of


def sliced(x: Traced, axis: int, start: Any = None, stop: Any = None, step: Any = None) -> Traced:
    bounds = {"start": start, "stop": stop, "step": step}
    given = {key: as_extent(value) for key, value in bounds.items() if value is not None}
    if given.get("step") == 1:
        del given["step"]
    is_forward = given.get("step", 1) > 0
    if is_forward and same(start, 0):
        del given["start"]
    # Every few frames make frames of a longer hop, which have far less to add up in a gradient.
    if is_forward and given.keys() == {"step"} and x.op and (x.op["op"], x.op.get("axis")) == ("frame", axis):
        return add_op({**x.op, "hop": x.op["hop"] * given["step"]}, x.arguments[0])
    result = add_op({"op": "slice", "axis": axis, **given}, x)
    return x if is_forward and same(result.shape, x.shape) else result


@implements(numpy.take)
def _take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Traced:
    x = traced(a)
    x, axis = (x.reshape(-1), 0) if axis is None else (x, axis_of(axis, x.ndim))
    if mode not in ("raise", "wrap"):
        raise TraceError(f"indices can wrap round, and the mode {mode!r} cannot be traced; clip them first")
    if isinstance(indices, Integral | list | tuple | range | numpy.ndarray):
        known = numpy.asarray(indices)
        if known.dtype.kind not in "iu" and known.size > 0:
            raise TraceError(f"indices must be integers, not {known.dtype}")
        extent = x.shape[axis]
        if (
            mode == "raise"
            and isinstance(extent, int)
            and not numpy.all((-extent <= known) & (known < extent))
        ):
            raise TraceError(f"an index is out of range for axis {axis}, whose extent is {extent}")
        if mode == "raise" and isinstance(extent, Extent) and known.size > 0:
            # A launch refuses this margin, which is negative if an index is out of range and otherwise 0.
            margin = Extent(f"min({extent - max(int(known.max()) + 1, -int(known.min()))}, 0)")
            padded = add_op({"op": "pad", "axis": axis, "after": margin}, x)
            x = add_op({"op": "slice", "axis": axis, "length": extent}, padded)
        if known.ndim == 0 or (known.ndim == 1 and known.size <= 64):
            return add_op({"op": "take", "axis": axis, "indices": known.tolist()}, x)
    taken = traced(indices)
    if taken.kind != "i":
        raise TraceError(
            "a mask would make the shape depend on values; use numpy.where"
            if taken.kind == "b"
            else f"indices must be integers, not {taken.type}"
        )
    return add_op({"op": "take", "axis": axis, "indices": None}, x, taken)


def _picked(x: Traced, axis: int, index: Any) -> Traced:
    """It keeps the axis. A launch refuses an index that is out of range."""
    extent = x.shape[axis]
    if isinstance(index, int) and isinstance(extent, int) and not -extent <= index < extent:
        raise TraceError(f"index {index} is out of range for axis {axis}, whose extent is {extent}")
    if isinstance(index, int) and x.op == {"op": "map", "axis": axis}:  # One of the arrays that were stacked.
        piece = replace(x.arguments[index], storages=())  # The stack has a copy, whatever became of it since.
        return piece.astype(x.type).reshape((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
    start = extent + index if isinstance(index, int) and index < 0 else index
    return (
        x
        if same(extent, 1) and same(start, 0)
        else add_op({"op": "slice", "axis": axis, "start": start, "length": 1}, x)
    )


def _entries(key: Any) -> list[Any]:
    return list(key) if isinstance(key, tuple) else [key]


def _spelled_out(key: Any, rank: int) -> list[Any]:
    """With a slice for each axis that an ellipsis stands for, or that is left out."""
    entries = _entries(key)
    missing = rank - sum(entry is not None and entry is not ... for entry in entries)
    places = [k for k, entry in enumerate(entries) if entry is ...]
    if missing < 0 or len(places) > 1:
        raise TraceError(f"these are too many indices for a rank of {rank}")
    place = places[0] if places else len(entries)
    return entries[:place] + [slice(None)] * missing + entries[place + 1 :]


def _is_basic(entry: Any) -> bool:
    """Whether an entry of a key keeps or adds axes, as neither a number nor an array does."""
    return entry is None or entry is ... or isinstance(entry, slice)


def _gives_view(x: Traced, key: Any) -> bool:
    """A traced index of rank 0 counts as a number, which is what `argmax` gives in numpy."""
    entries = _entries(key)
    if any(isinstance(entry, list | tuple | range) or getattr(entry, "ndim", 0) > 0 for entry in entries):
        return False
    return len(entries) < x.ndim or any(map(_is_basic, entries))


@implements("getitem", is_view=_gives_view)
def _getitem(x: Traced, key: Any) -> Any:
    entries = _spelled_out(key, x.ndim)
    is_number = [isinstance(entry, Integral | Extent) and not isinstance(entry, bool) for entry in entries]
    arrays = [k for k, entry in enumerate(entries) if not (is_number[k] or _is_basic(entry))]
    if len(arrays) > 1:
        raise TraceError("only one index can be an array; flatten those axes, and work out one index")
    shape: list[Any] = []
    axis = 0
    for k, entry in enumerate(entries):
        if isinstance(entry, slice):
            x = sliced(x, axis, entry.start, entry.stop, entry.step)
        elif is_number[k]:
            x = _picked(x, axis, as_extent(entry))
        if not is_number[k]:
            shape.append(1 if entry is None else x.shape[axis])
        axis += entry is not None
    x = x.reshape(shape)
    if not arrays:
        return x
    place = arrays[0] - sum(is_number[: arrays[0]])
    result: Any = _take(x, entries[arrays[0]], place)
    # Where anything stands between the array and a number, even an ellipsis of no axes, numpy puts the
    # array's axes first.
    advanced = [k for k, entry in enumerate(_entries(key)) if not _is_basic(entry)]
    taken = range(result.ndim - x.ndim + 1)
    is_apart = advanced[-1] - advanced[0] >= len(advanced)
    return numpy.moveaxis(result, [place + k for k in taken], list(taken)) if is_apart else result


@implements(numpy.unstack, is_view=True)
def _unstack(x: Traced, axis: int = 0) -> tuple[Traced, ...]:
    before = (slice(None),) * axis_of(axis, x.ndim)
    return tuple(x[(*before, k)] for k in range(x.shape[axis]))


@implements(numpy.split, is_view=True)
def _split(ary: Traced, indices_or_sections: Any, axis: int = 0) -> list[Traced]:
    extent, cuts = ary.shape[axis], as_list(indices_or_sections)
    if numpy.ndim(indices_or_sections) == 0:
        if operator.index(cuts[0]) < 1 or extent % cuts[0] != 0:
            raise TraceError(f"the extent {extent} does not split into {cuts[0]} equal parts")
        cuts = [extent // cuts[0] * k for k in range(1, cuts[0])]
    return [sliced(ary, axis_of(axis, ary.ndim), *ends) for ends in itertools.pairwise([None, *cuts, None])]


@implements(numpy.diff, is_view=lambda a, n=1, axis=-1: n == 0)
def _diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    if n < 0:
        raise TraceError(f"the order of a difference is at least 0, not {n}")
    axis = axis_of(axis, a.ndim)
    for _ in range(n):
        a = (numpy.not_equal if a.kind == "b" else numpy.subtract)(
            sliced(a, axis, 1), sliced(a, axis, None, -1)
        )
    return a
