"""numpy's ufuncs, and its other functions that work element by element."""

import itertools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy

from .._errors import TraceError
from . import dtypes
from .array import Traced, as_strong, implements, literal, traced
from .dtypes import bounds_of, inexact, real_of
from .extent import as_extent, broadcast

Bounds = tuple[int, int]


def _formula(text: str, dtype: str, *arguments: Traced, bounds: Bounds | None = None) -> Traced:
    if any(argument.type == "uint64" for argument in arguments):
        raise TraceError("arithmetic on uint64 cannot be traced")
    shape = broadcast(argument.shape for argument in arguments)
    is_weak = all(argument.is_weak for argument in arguments)
    return Traced(shape, dtype, arguments, formula=text, is_weak=is_weak, bounds=bounds)


def common_type(*values: Traced) -> str:
    return dtypes.promote([v.type for v in values if not v.is_weak], [v.type for v in values if v.is_weak])


def _bounds(value: Traced) -> Bounds:
    return value.bounds or bounds_of(value.type)


def _refuse_unless_held(dtype: str, *values: Traced) -> None:
    """As numpy does, for a Python integer that is to take an integer type."""
    least, most = bounds_of(dtype)
    for value in values:
        if value.is_weak and value.number is not None and not least <= value.number <= most:
            raise TraceError(f"{value.number} does not fit {dtype}")


def _wrapped(text: str, dtype: str, bounds: Bounds | None, *arguments: Traced) -> Traced:
    """A spec computes in int64, so a narrower integer must be made to wrap round where it could overflow."""
    least, most = bounds_of(dtype)
    if bounds and least <= bounds[0] and bounds[1] <= most:
        return _formula(text, dtype, *arguments, bounds=bounds)
    if dtype == "uint64":
        raise TraceError("arithmetic on uint64 cannot be traced")
    if dtype != "int64":
        text = f"(({text}) + {-least} & {most - least}) - {-least}" if least else f"({text}) & {most}"
    return _formula(text, dtype, *arguments)


def _at_corners(function: Callable[..., int]) -> Callable[..., Bounds]:
    def bound(*ranges: Bounds) -> Bounds:
        corners = list(itertools.starmap(function, itertools.product(*ranges)))
        return min(corners), max(corners)

    return bound


def _of_and(a: Bounds, b: Bounds) -> Bounds | None:
    naturals = [most for least, most in (a, b) if least >= 0]
    return (0, min(naturals)) if naturals else None


def _of_shift(function: Callable[[int, int], int]) -> Callable[[Bounds, Bounds], Bounds | None]:
    return lambda a, b: _at_corners(function)(a, b) if b[0] >= 0 and b[1] < 64 else None


def _of_division(a: Bounds, _: Bounds) -> Bounds:
    return -max(map(abs, a)), max(map(abs, a))


# For each, the formula, that for truth values if they have one, and the bounds of an integer result.
# Where there are no bounds, the result fits wherever the arguments do.
_ARITHMETIC: dict[Any, tuple[str, str | None, Callable[..., Bounds | None] | None]] = {
    numpy.add: ("{0} + {1}", "{0} | {1}", _at_corners(operator.add)),
    numpy.subtract: ("{0} - {1}", None, _at_corners(operator.sub)),
    numpy.multiply: ("{0} * {1}", "{0} & {1}", _at_corners(operator.mul)),
    numpy.floor_divide: ("{0} // {1}", None, _of_division),
    numpy.remainder: ("{0} % {1}", None, None),
    numpy.negative: ("-{0}", None, _at_corners(operator.neg)),
    numpy.positive: ("{0}", None, None),
    numpy.maximum: ("max({0}, {1})", "{0} | {1}", _at_corners(max)),
    numpy.minimum: ("min({0}, {1})", "{0} & {1}", _at_corners(min)),
    numpy.bitwise_and: ("{0} & {1}", "{0} & {1}", _of_and),
    numpy.bitwise_or: ("{0} | {1}", "{0} | {1}", None),
    numpy.bitwise_xor: ("{0} ^ {1}", "{0} ^ {1}", None),
    numpy.invert: ("-1 - {0}", "{0} == 0", _at_corners(operator.invert)),
    numpy.left_shift: ("{0} << {1}", None, _of_shift(operator.lshift)),
    numpy.right_shift: ("{0} >> {1}", None, None),
}
_ON_BITS = (
    numpy.bitwise_and,
    numpy.bitwise_or,
    numpy.bitwise_xor,
    numpy.invert,
    numpy.left_shift,
    numpy.right_shift,
)
_NOT_COMPLEX = (numpy.floor_divide, numpy.remainder, numpy.maximum, numpy.minimum)


def _refuse_unless(allowed: str, name: str, dtype: str) -> None:
    if dtypes.kind_of(dtype) not in allowed:
        raise TraceError(f"numpy.{name} of {dtype} cannot be traced")


def _add_arithmetic(
    ufunc: Any, text: str, of_truths: str | None, bound: Callable[..., Bounds | None] | None
) -> None:
    def rule(*given: Any) -> Traced:
        values = list(map(traced, given))
        dtype = common_type(*values)
        allowed = "i" if ufunc in _ON_BITS else "if" if ufunc in _NOT_COMPLEX else "ifc"
        _refuse_unless(allowed + ("b" if of_truths else ""), ufunc.__name__, dtype)
        if dtypes.kind_of(dtype) != "i":
            return _formula(of_truths if of_truths and dtype == "bool" else text, dtype, *values)
        _refuse_unless_held(dtype, *values)
        if ufunc is numpy.right_shift:
            return _formula(text, dtype, *values, bounds=_of_shift(operator.rshift)(*map(_bounds, values)))
        bounds = bound(*map(_bounds, values)) if bound else None
        if bounds is None and (bound is None or ufunc is numpy.bitwise_and):
            return _formula(text, dtype, *values)
        return _wrapped(text, dtype, bounds, *values)

    implements(ufunc)(rule)


def _compared_as(value: Traced, dtype: str) -> Traced:
    """Rounds from the working precision: a narrow float to its own type, and a Python number to `dtype`."""
    if value.kind in "fc" and not dtypes.is_working(value.type):
        return stored_as(value, value.type)
    if value.is_weak and value.number is not None:
        return _astype(value, dtype)
    return stored_as(value, dtype) if value.is_weak and value.kind in "fc" else value


def _add_function(ufunc: Any, text: str, allowed: str, result: Callable[[str], str]) -> None:
    def rule(*given: Any) -> Traced:
        values = list(map(traced, given))
        dtype = common_type(*values)
        _refuse_unless(allowed, ufunc.__name__, dtype)
        if result(dtype) == "bool" and dtypes.is_inexact(dtype):
            values = [_compared_as(value, dtype) for value in values]
        elif result(dtype) == "bool":
            _refuse_unless_held("int64", *values)
        return _formula(text, result(dtype), *values)

    implements(ufunc)(rule)


for _ufunc, _row in _ARITHMETIC.items():
    _add_arithmetic(_ufunc, *_row)
for _name in ["sin", "cos", "tan", "tanh", "expm1", "log2", "log10", "log1p"]:
    _add_function(getattr(numpy, _name), _name + "({0})", "bif", inexact)
for _name in ["sqrt", "log"]:
    _add_function(getattr(numpy, _name), _name + "({0})", "bifc", inexact)
for _ufunc, _text in {numpy.true_divide: "{0} / {1}", numpy.reciprocal: "1 / {0}"}.items():
    _add_function(_ufunc, _text, "fc" if _ufunc is numpy.reciprocal else "bifc", inexact)
for _ufunc, _text in {
    numpy.arctan2: "atan2({0}, {1})",
    numpy.arctan: "atan2({0}, 1)",
    numpy.arcsin: "atan2({0}, sqrt((1.0 - {0}) * (1.0 + {0})))",
    numpy.arccos: "atan2(sqrt((1.0 - {0}) * (1.0 + {0})), {0})",
    numpy.sinc: "where({0} == 0, 1, sin(pi * {0}) / (pi * where({0} == 0, 1, {0})))",
    numpy.hypot: "abs(complex({0}, {1}))",
    numpy.exp2: "2 ** {0}",
    # These go by half the argument, since its exponential overflows before they do.
    numpy.sinh: "(expm1({0} / 2) - expm1({0} / -2)) * ((exp({0} / 2) + exp({0} / -2)) / 2)",
    numpy.cosh: "exp({0} / 2) * (exp({0} / 2) / 2) + exp({0} / -2) * (exp({0} / -2) / 2)",
    numpy.rint: "round({0})",
    numpy.fabs: "abs(real({0}))",
    numpy.deg2rad: "{0} * (pi / 180)",
    numpy.rad2deg: "{0} * (180 / pi)",
}.items():
    _add_function(_ufunc, _text, "bif", inexact)
for _ufunc, _text in {
    numpy.less: "<",
    numpy.less_equal: "<=",
    numpy.greater: ">",
    numpy.greater_equal: ">=",
}.items():
    _add_function(_ufunc, f"{{0}} {_text} {{1}}", "bif", lambda _: "bool")
for _ufunc, _text in {
    numpy.equal: "{0} == {1}",
    numpy.not_equal: "{0} != {1}",
    numpy.logical_and: "({0} != 0) & ({1} != 0)",
    numpy.logical_or: "({0} != 0) | ({1} != 0)",
    numpy.logical_xor: "({0} != 0) ^ ({1} != 0)",
    numpy.logical_not: "{0} == 0",
    numpy.isnan: "isnan({0})",
    numpy.isfinite: "isnan({0} * 0) == 0",
}.items():
    _add_function(_ufunc, _text, "bifc", lambda _: "bool")


def _add_rounding(function: Any, text: str) -> None:
    def rule(x: Traced) -> Traced:
        _refuse_unless("bif", function.__name__, x.type)
        return _formula(text, x.type, x) if x.kind == "f" else x

    implements(function)(rule)


_TRUNCATED = "where({0} < 0, ceil({0}), floor({0}))"
for _ufunc, _text in {
    numpy.floor: "floor({0})",
    numpy.ceil: "ceil({0})",
    numpy.trunc: _TRUNCATED,
}.items():
    _add_rounding(_ufunc, _text)


# Before numpy 2.4, integers come back as they are.
@implements(numpy.round, numpy.around, is_view=lambda a, decimals=0: a.kind == "i")
def _round(a: Traced, decimals: int = 0) -> Any:
    if decimals == 0:
        return a if a.kind == "i" else numpy.rint(a)
    _refuse_unless("if", "round", a.type)
    if a.kind == "i":
        if decimals < 0:
            raise TraceError("integers cannot be rounded to tens")
        return a
    scale = 10.0 ** abs(operator.index(decimals))
    return numpy.rint(a * scale) / scale if decimals > 0 else numpy.rint(a / scale) * scale


@implements(numpy.exp)
def _exp(x: Traced) -> Traced:
    # A purely imaginary exponent makes a phase, which needs no exponential.
    if x.formula == "{0} * {1}" and not any(a.shape for a in x.arguments if not a.arguments and a.formula):
        for unit, angle in (x.arguments, x.arguments[::-1]):
            if unit.formula.endswith("j") and not unit.arguments and angle.kind != "c":
                return _formula(f"cis({unit.formula[:-1]} * {{0}})".replace("(1.0 * ", "("), x.type, angle)
    return _formula("exp({0})", inexact(x.type), x)


@implements(numpy.absolute)
def _absolute(x: Traced) -> Traced:
    if x.kind == "i":
        return _wrapped("abs({0})", x.type, (0, max(map(abs, _bounds(x)))), x)
    return x if x.kind == "b" else _formula("abs({0})", real_of(x.type), x)


@implements(numpy.sign)
def _sign(x: Traced) -> Traced:
    return _formula("{0} / where({0} == 0, 1, abs({0}))" if x.kind == "c" else "sign({0})", x.type, x)


def _counted(x: Traced) -> Traced:
    """For the ufuncs that have no loop for truth values, and take their narrowest."""
    return x.astype("int8") if x.kind == "b" else x


@implements(numpy.square)
def _square(x: Traced) -> Any:
    if x.formula == "abs({0})" and x.kind == "f":  # It spares a root, and has a slope at 0.
        return _formula("abs2({0})", x.type, *x.arguments)
    return _formula("abs2({0})", x.type, x) if x.kind == "f" else _counted(x) * x


@implements(numpy.power)
def _power(base: Any, exponent: Any) -> Any:
    a, b = traced(base), traced(exponent)
    dtype = common_type(a, b).replace("bool", "int8")
    if b.number == 2 and not b.shape:
        return _square(a.astype(dtype, copy=False))
    if b.number == 0.5 and not b.shape:  # numpy takes the root too, which differs at -0 and at -inf.
        return numpy.sqrt(a.astype(dtype, copy=False))
    if dtypes.is_inexact(dtype):
        return _formula("{0} ** {1}", dtype, a, b)
    if not (b.bounds and not b.shape and 0 < b.bounds[0] == b.bounds[1] <= 8):
        raise TraceError(
            "an integer can be raised only to a constant power from 1 to 8; convert it to a float"
        )
    result = a.astype(dtype)
    for _ in range(b.bounds[0] - 1):
        result = result * a
    return result


@implements(numpy.float_power)
def _float_power(base: Any, exponent: Any) -> Any:
    a, b = traced(base), traced(exponent)
    dtype = dtypes.promote([a.type, b.type, "float64"])
    return _formula("{0} ** {1}", dtype, a.astype(dtype), b)


@implements(numpy.conjugate)
def _conjugate(x: Traced) -> Traced:
    return _formula("conj({0})", x.type, x) if x.kind == "c" else _counted(x)


@implements(numpy.real, is_view=True)
def _real(val: Traced) -> Traced:
    return _formula("real({0})", real_of(val.type), val) if val.kind == "c" else val


@implements(numpy.imag, is_view=lambda val: val.kind == "c")
def _imag(val: Traced) -> Traced:
    return (
        _formula("imag({0})", real_of(val.type), val) if val.kind == "c" else literal(0, val.type, val.shape)
    )


@implements(numpy.angle)
def _angle(z: Traced, deg: bool = False) -> Traced:
    return _formula("angle({0}) * (180 / pi)" if deg else "angle({0})", real_of(z.type), z)


implements(numpy.divmod)(lambda a, b: (traced(a) // b, traced(a) % b))


def expression(text: str, dtype: str, *values: Any) -> Traced:
    """For what a spec has, and numpy lacks."""
    return _formula(text, dtype, *map(traced, values))


@implements(numpy.where)
def _where(condition: Any, x: Any, y: Any) -> Traced:
    a, b = traced(x), traced(y)
    dtype = common_type(a, b)
    bounds = (
        None if dtypes.is_inexact(dtype) else (min(_bounds(a) + _bounds(b)), max(_bounds(a) + _bounds(b)))
    )
    values = traced(condition).astype("bool"), a, b
    text = "where({0}, {1}, {2})"
    return _wrapped(text, dtype, bounds, *values) if bounds else _formula(text, dtype, *values)


@implements(numpy.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Traced:
    low, high = (given if given is not None else other for given, other in ((a_min, min), (a_max, max)))
    value = as_strong(a)
    ends = [traced(end) for end in (low, high) if end is not None]
    dtype = common_type(value, *ends)
    _refuse_unless("if", "clip", dtype)
    if dtypes.kind_of(dtype) == "i":  # A bound may lie beyond the type only where it does nothing.
        least, most = bounds_of(dtype)
        low = None if type(low) is int and low < least else low
        high = None if type(high) is int and high > most else high
        ends = [traced(end) for end in (low, high) if end is not None]
        _refuse_unless_held(dtype, *ends)
    # `clip` passes a gradient on at its bounds, where `min` and `max` would halve it.
    text = {
        (True, True): "clip({0}, {1}, {2})",
        (True, False): "max({0}, {1})" if value.kind != "f" else "clip({0}, {1}, 1 / 0.0)",
        (False, True): "min({0}, {1})" if value.kind != "f" else "clip({0}, -1 / 0.0, {1})",
    }.get((low is not None, high is not None), "{0}")
    return _formula(text, dtype, value, *ends)


def stored_as(x: Traced, dtype: str) -> Traced:
    """Rounds as the spec's `cast` does."""
    if x.type == dtype and x.is_stored_so:
        return x
    return Traced(x.shape, dtype, (x,), op={"op": "cast", "dtype": dtype}, is_stored_so=True)


@implements(numpy.astype, is_view=lambda x, dtype, copy=True: not copy and dtypes.name_of(dtype) == x.type)
def _astype(x: Traced, dtype: Any, copy: bool = True) -> Traced:
    name = dtypes.name_of(dtype)
    kind = dtypes.kind_of(name)
    if name == x.type and not x.is_weak:
        return x
    if x.number is not None and name in numpy.sctypeDict and name != "uint64":
        return literal(dtypes.converted(x.number, name), name, x.shape)
    if kind == "b":
        result = _formula("{0} != 0", name, x)
    elif x.kind == "c" and kind != "c":
        return _astype(_real(x), name)
    elif kind == "i":
        whole = stored_as(_formula(_TRUNCATED, x.type, x), "int64") if x.kind == "f" else x
        result = _wrapped("{0}", name, _bounds(whole), whole)
    elif not dtypes.holds(name, x.type) and (x.kind in "fc" or not dtypes.is_working(name)):
        return stored_as(x, name)
    else:
        result = _formula(
            "{0}" if kind == x.kind else "complex({0}, 0)" if kind == "c" else "real({0})", name, x
        )
    result.is_weak = False
    return result


def full(shape: Any, value: Any) -> Traced:
    """A Python number keeps all its digits, until `astype` gives it a dtype."""
    filler, extents = traced(value), tuple(map(as_extent, shape))
    if filler.number is not None:
        return replace(filler, shape=extents)
    return numpy.broadcast_to(filler, extents)  # type: ignore[return-value]


@implements(numpy.full_like)
def _full_like(a: Traced, fill_value: Any, dtype: Any = None) -> Traced:
    return full(a.shape, fill_value).astype(a.type if dtype is None else dtype)


implements(numpy.zeros_like)(lambda a, dtype=None: _full_like(a, 0, dtype))
implements(numpy.ones_like)(lambda a, dtype=None: _full_like(a, 1, dtype))


def coordinates(count: Any) -> Traced:
    """From 0 up to `count`."""
    return Traced((count,), "int64", formula="{i}", bounds=(0, count) if isinstance(count, int) else None)
