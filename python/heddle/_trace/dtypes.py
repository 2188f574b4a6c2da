"""Types by their names in a spec, of which numpy lacks some, and the rules that promote them."""

from collections.abc import Iterable
from typing import Any

import numpy

from .._errors import TraceError

KINDS = "bifc"
"""Bool, integer, float and complex, in the order of promotion."""

_FLOAT_BITS = {
    "float8_e4m3fn": 8,
    "float8_e5m2": 8,
    "float16": 16,
    "bfloat16": 16,
    "float32": 32,
    "float64": 64,
}
_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def name_of(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in _FLOAT_BITS and name not in _PARTS:
        name = numpy.dtype(name if name != str(dtype) else dtype).name
    if name not in (*_FLOAT_BITS, *_PARTS, *_INTEGERS, "bool"):
        raise TraceError(f"Heddle lacks the dtype {name}")
    return name


def kind_of(name: str) -> str:
    return "b" if name == "bool" else "i" if name in _INTEGERS else "c" if name in _PARTS else "f"


def is_inexact(name: str) -> bool:
    return kind_of(name) in "fc"


def real_of(name: str) -> str:
    """The float type of a value's parts, or of what arithmetic makes of an integer."""
    return (
        _PARTS.get(name, name)
        if is_inexact(name)
        else "float64"
        if name.endswith(("32", "64"))
        else "float32"
    )


def complex_of(name: str) -> str:
    return "complex128" if real_of(name) == "float64" else "complex64"


def inexact(name: str) -> str:
    return name if is_inexact(name) else real_of(name)


def is_working(name: str) -> bool:
    return real_of(name) in ("float32", "float64")


def holds(wide: str, narrow: str) -> bool:
    """Whether one inexact type has all the values of the other's parts."""
    return real_of(wide) == real_of(narrow) or _FLOAT_BITS[real_of(wide)] > max(
        _FLOAT_BITS[real_of(narrow)], 16
    )


def bounds_of(name: str) -> tuple[int, int]:
    if name == "bool":
        return 0, 1
    info = numpy.iinfo(name)
    return int(info.min), int(info.max)


def converted(number: Any, name: str) -> Any:
    """What numpy's `astype` makes of a Python number. A type that numpy lacks leaves it as it is."""
    if name not in numpy.sctypeDict:
        return number
    with numpy.errstate(all="ignore"):
        return numpy.array(number if kind_of(name) in "bc" else number.real).astype(name).item()


def _promote_two(a: str, b: str) -> str:
    a, b = sorted((a, b), key=lambda name: KINDS.index(kind_of(name)))
    if not is_inexact(b):
        return numpy.promote_types(a, b).name
    if a == b or (not is_inexact(a) and real_of(a) == "float32"):
        return b
    part = real_of(a) if holds(a, b) else real_of(b) if holds(b, a) else "float32"
    return complex_of(part) if kind_of(b) == "c" else part


def promote(strong: Iterable[str], weak: Iterable[str] = ()) -> str:
    """As numpy does, but a narrow integer takes the precision of a float beside it."""
    result = "bool"
    for name in strong:
        result = _promote_two(result, name)
    kind = max((kind_of(name) for name in weak), key=KINDS.index, default="b")
    if KINDS.index(kind) <= KINDS.index(kind_of(result)):
        return result
    return complex_of(result) if kind == "c" else real_of(result) if kind == "f" else "int64"
