"""numpy's reductions and products."""

import functools
import math
import operator
import string
from typing import Any

import numpy

from .._errors import TraceError
from . import dtypes
from .array import Traced, add_op, as_strong, implements, traced
from .elementwise import common_type
from .extent import same
from .views import axes_of, axis_of


def _reduced(fn: str, a: Traced, axis: Any, keepdims: bool, dtype: str) -> Traced:
    op = {"op": "reduce", "fn": fn, "axes": axes_of(axis, a.ndim)}
    result = add_op(op | {"keepdims": True} if keepdims else op, a, dtype=dtype)
    result.is_stored_so = fn in ("max", "min") and a.is_stored_so
    return result


def _count(a: Traced, axis: Any) -> Any:
    return math.prod(a.shape[k] for k in axes_of(axis, a.ndim))


implements(numpy.size)(lambda a, axis=None: _count(a, axis))


@implements(numpy.sum)
def _sum(a: Traced, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    terms = a if dtype is None else a.astype(dtype)
    total = _reduced("sum", terms, axis, keepdims, terms.type if terms.kind in "fc" else "int64")
    return total if dtype is None else total.astype(dtype)


@implements(numpy.mean)
def _mean(a: Traced, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    terms = a if dtype is None else a.astype(dtype)
    if dtype is not None and terms.kind in "bi":  # The sum wraps round, and the quotient is truncated.
        quotient: Traced = _sum(terms, axis, dtype, keepdims=keepdims) / _count(a, axis)
        return quotient.astype(dtype)
    return _reduced("mean", terms, axis, keepdims, dtypes.inexact(terms.type))


def _add_choice(fn: str, *functions: Any) -> None:
    def rule(a: Traced, axis: Any = None, *, keepdims: bool = False) -> Traced:
        if not fn.startswith("arg"):
            return _reduced(fn, a, axis, keepdims, a.type)
        return _reduced(fn, a, None if axis is None else axis_of(axis, a.ndim), keepdims, "int64")

    implements(*functions)(rule)


_add_choice("max", numpy.max, numpy.amax)
_add_choice("min", numpy.min, numpy.amin)
_add_choice("argmax", numpy.argmax)
_add_choice("argmin", numpy.argmin)
for _ufunc, _function in {numpy.add: numpy.sum, numpy.maximum: numpy.max, numpy.minimum: numpy.min}.items():
    implements((_ufunc, "reduce"))(
        functools.partial(lambda f, a, axis=0, **rest: f(a, axis, **rest), _function)
    )


@implements(numpy.count_nonzero)
def _count_nonzero(a: Traced, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _sum(a.astype("bool"), axis, keepdims=keepdims)


# Counts serve for empty axes too, of which there is no maximum.
implements(numpy.any)(lambda a, axis=None, *, keepdims=False: _count_nonzero(a, axis, keepdims=keepdims) > 0)
implements(numpy.all)(
    lambda a, axis=None, *, keepdims=False: _count_nonzero(a == 0, axis, keepdims=keepdims) == 0
)


@implements(numpy.var)
def _var(a: Any, axis: Any = None, *, ddof: Any = 0, correction: Any = 0, keepdims: bool = False) -> Any:
    if not same(ddof, 0) and not same(correction, 0):
        raise TraceError("ddof and correction are one thing, so give only one")
    spent = correction if same(ddof, 0) else ddof
    freedom = _count(a, axis)
    if not same(spent, 0):
        freedom = freedom - (spent.item() if isinstance(spent, numpy.generic) else spent)
        freedom = max(freedom, 0) if isinstance(freedom, int | float) else numpy.maximum(freedom, 0)
    return _sum(abs(a - _mean(a, axis, keepdims=True)) ** 2, axis, keepdims=keepdims) / freedom


implements(numpy.std)(lambda a, axis=None, **options: numpy.sqrt(numpy.var(a, axis, **options)))


@implements(numpy.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord is not None and (ord, len(axes_of(axis, x.ndim))) not in ((2, 1), ("fro", 2)):
        raise TraceError(f"only the root of the sum of squares can be traced, and not a norm of order {ord}")
    return numpy.sqrt(_sum(abs(x.astype(dtypes.inexact(x.type))) ** 2, axis, keepdims=keepdims))


def _labels(subscripts: str, arrays: list[Traced]) -> tuple[list[str], str]:
    """Of each operand's axes and of the result's, with letters in place of any ellipsis."""
    given, arrow, result = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(arrays):
        raise TraceError(f"'{subscripts}' has {len(terms)} terms for {len(arrays)} arrays")
    hidden = [
        array.ndim - len(term) + 3 if "..." in term else 0 for term, array in zip(terms, arrays, strict=True)
    ]
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)[: max(hidden)]
    if not arrow:
        result = "..." + "".join(
            sorted(letter for letter in given if letter.isalpha() and given.count(letter) == 1)
        )
    labels = [
        term.replace("...", spare[len(spare) - count :]) for term, count in zip(terms, hidden, strict=True)
    ]
    for own, array in zip(labels, arrays, strict=True):
        if len(set(own)) != len(own) or len(own) != array.ndim:
            raise TraceError(f"'{subscripts}' must name each axis of the shape {array.shape} once")
    result = result.replace("...", spare)
    if len(set(result)) != len(result) or not set(result) <= set("".join(labels)):
        raise TraceError(f"the result of '{subscripts}' must name only axes of the arrays, and each once")
    return labels, result


@implements(numpy.einsum, is_view=lambda subscripts, *operands, **_: len(operands) == 1)
def _einsum(subscripts: str, *operands: Any, optimize: Any = False) -> Any:
    if not isinstance(subscripts, str):
        raise TraceError("einsum can be traced only with its subscripts as text")
    arrays = list(map(as_strong, operands))
    dtype = common_type(*arrays)
    labels, result = _labels(subscripts, arrays)
    order = result + "".join(
        dict.fromkeys(letter for own in labels for letter in own if letter not in result)
    )
    factors = []
    for own, array in zip(labels, arrays, strict=True):
        turned = array.transpose([own.index(letter) for letter in order if letter in own])
        factors.append(
            turned.reshape([array.shape[own.index(letter)] if letter in own else 1 for letter in order])
        )
    if len(factors) > 2 and factors[0].kind in "bi":  # Or else the first product would wrap round too soon.
        factors[0] = factors[0].astype(dtype)
    product = functools.reduce(operator.mul, factors)
    summed = list(range(len(result), len(order)))
    return _sum(product, summed).astype(dtype) if summed else product


def _check_terms(a: Traced, axis_of_a: int, b: Traced, axis_of_b: int) -> None:
    """Unlike einsum, the other products do not broadcast the axis that they sum over."""
    if not same(a.shape[axis_of(axis_of_a, a.ndim)], b.shape[axis_of(axis_of_b, b.ndim)]):
        raise TraceError(f"the shapes {a.shape} and {b.shape} differ along the axis that is summed over")


@implements(numpy.matmul, numpy.linalg.matmul)
def _matmul(x1: Any, x2: Any) -> Any:
    a, b = traced(x1), traced(x2)
    _check_terms(a, -1, b, -2 if b.ndim > 1 else 0)
    rows, columns = "i" * (a.ndim > 1), "j" * (b.ndim > 1)
    return _einsum(f"...{rows}k,...k{columns}->...{rows}{columns}", a, b)


@implements(numpy.dot)
def _dot(a: Any, b: Any) -> Any:
    if traced(b).ndim not in (1, 2) or traced(a).ndim == 0:
        raise TraceError("dot can be traced with a vector or a matrix; use einsum")
    return _matmul(a, b)


implements(numpy.outer)(lambda a, b: traced(a).reshape(-1, 1) * traced(b).reshape(-1))
implements(numpy.vdot)(lambda a, b: _matmul(traced(a).conj().reshape(-1), traced(b).reshape(-1)))


@implements(numpy.vecdot)
def _vecdot(x1: Any, x2: Any, axis: int = -1) -> Any:
    a, b = traced(x1), traced(x2)
    _check_terms(a, axis, b, axis)
    factors: list[Any] = [a.conj(), b]
    return _einsum("...k,...k", *[numpy.moveaxis(factor, axis, -1) for factor in factors])


def overlap_add(
    pieces: Traced, axis: int, extent: Any, *, hop: int | None = None, starts: Traced | None = None
) -> Traced:
    """The spec's op of that name."""
    op = {"op": "overlap_add", "axis": axis, "n": extent}
    dtype = pieces.type if pieces.kind in "fc" else "int64"
    return (
        add_op(op | {"hop": hop}, pieces, dtype=dtype)
        if starts is None
        else add_op(op | {"starts": None}, pieces, starts, dtype=dtype)
    )
