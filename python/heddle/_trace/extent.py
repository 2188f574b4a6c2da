"""Extents that are left to the launch, and the shapes that ops make of them."""

import json
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NoReturn

import numpy

from .. import _native
from .._errors import SpecError, TraceError, by_key_alone

Shape = tuple[Any, ...]
"""Of integers and `Extent`s."""


_OF_SIZES = {"+": numpy.add, "-": numpy.subtract, "*": numpy.multiply, "//": numpy.floor_divide}
_UFUNCS = _OF_SIZES | {"/": numpy.true_divide, "**": numpy.power}


def _arithmetic(symbol: str, is_reflected: bool = False) -> Callable[["Extent", Any], Any]:
    def combine(self: "Extent", other: Any) -> Any:
        is_size: bool = isinstance(other, Integral | Extent)
        a, b = (other, self) if is_reflected else (self, other)
        if is_size and symbol in _OF_SIZES:
            return Extent(f"({a}) {symbol} ({b})")
        return self.__array_ufunc__(_UFUNCS[symbol], "__call__", a, b)

    return combine


class Extent:
    """A size expression, in the spec's own notation."""

    def __init__(self, text: str, is_natural: bool = False) -> None:
        self.text = text
        self.is_natural = is_natural

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
        """In arithmetic that makes no size, it is a traced number."""
        from .array import traced

        return getattr(ufunc, method)(
            *[traced(a) if isinstance(a, Extent) else a for a in arguments], **options
        )

    def __repr__(self) -> str:
        return self.text

    __add__, __radd__ = _arithmetic("+"), _arithmetic("+", True)
    __sub__, __rsub__ = _arithmetic("-"), _arithmetic("-", True)
    __mul__, __rmul__ = _arithmetic("*"), _arithmetic("*", True)
    __floordiv__, __rfloordiv__ = _arithmetic("//"), _arithmetic("//", True)
    __truediv__, __rtruediv__ = _arithmetic("/"), _arithmetic("/", True)
    __pow__, __rpow__ = _arithmetic("**"), _arithmetic("**", True)

    def __neg__(self) -> Any:
        return 0 - self

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def _needs_number(self, *_: object) -> NoReturn:
        raise TraceError(f"this needs the value of the size {self}, which is left to the launch")

    __index__ = __float__ = __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _needs_number

    def __eq__(self, other: object) -> bool:
        return str(other) == self.text or self._needs_number()

    def __hash__(self) -> int:
        self._needs_number()


def as_extent(value: Any) -> Any:
    return value if isinstance(value, Extent) else operator.index(value)


def same(a: object, b: object) -> bool:
    """Of extents or shapes, whatever the launch."""
    return str(a) == str(b)


def broadcast(shapes: Iterable[Shape]) -> Shape:
    result: Shape = ()
    for shape in shapes:
        rank = max(len(shape), len(result))
        pairs = list(zip(*[(1,) * (rank - len(own)) + own for own in (result, shape)], strict=True))
        if not all(same(a, b) or same(a, 1) or same(b, 1) for a, b in pairs):
            raise TraceError(f"the shapes {result} and {shape} do not broadcast")
        result = tuple(b if same(a, 1) else a for a, b in pairs)
    return result


def names_in(extents: object) -> list[str]:
    return sorted(set(re.findall(r"\b[A-Za-z_]\w*\b(?!\()", str(extents))))


def to_json(spec: Mapping[str, Any]) -> str:
    return json.dumps(
        spec, default=lambda value: str(value) if isinstance(value, Extent) else operator.index(value)
    )


def shape_after(
    ops: Sequence[Any], arrays: Sequence[tuple[Shape, str]], sizes: Mapping[str, int] | None = None
) -> Shape:
    """Asks the spec's parser. The first array is the input, and the others are `argument_1` and so on."""
    described = [{"shape": shape, "dtype": dtype} for shape, dtype in arrays]
    operands = {f"argument_{k}": array for k, array in enumerate(described) if k > 0}
    # In the whole spec each name is an array's extent, which tells the parser that it is not negative.
    operands["argument_0"] = {"shape": names_in([shape for shape, _ in arrays]), "dtype": "bool"}
    try:
        shape = _native.result_shape(
            to_json({"input": described[0], "operands": operands, "ops": ops}), sizes or {}
        )
    except SpecError as error:
        raise TraceError(re.sub(r"^ops\[0\]\.?(: )?", "", str(by_key_alone(error)))) from None
    return tuple(Extent(extent, True) if isinstance(extent, str) else extent for extent in shape)
