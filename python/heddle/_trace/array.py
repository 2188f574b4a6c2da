"""The traced array, and the tables through which numpy's functions reach their rules."""

import functools
import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeVar

import numpy

from .._errors import TraceError
from .._frameworks import describe
from . import dtypes
from .extent import Extent, Shape, shape_after

Rule = TypeVar("Rule", bound=Callable[..., Any])

_rules: dict[Any, Callable[..., Any]] = {}
_is_view: dict[Any, bool | Callable[..., bool]] = {}
# Other functions that make something of rank 0 make a scalar.
_NEVER_SCALAR = (numpy.where, numpy.copy, numpy.astype, numpy.full_like, numpy.zeros_like, numpy.ones_like)


@dataclass
class _Storage:
    """The memory that an array would have in numpy, which its views share. The graph cannot tell that, since
    rules take shortcuts."""

    is_argument: bool = False
    is_replaced: bool = False


def implements(*functions: Any, is_view: bool | Callable[..., bool] = False) -> Callable[[Rule], Rule]:
    """Makes a function the rule for these functions or ufuncs of numpy, or these methods of `Traced`.

    `is_view` says whether numpy's result may share its arguments' memory. It may be a function of those.
    """

    def register(rule: Rule) -> Rule:
        _rules.update(dict.fromkeys(functions, rule))
        _is_view.update(dict.fromkeys(functions, is_view))
        return rule

    return register


_signature_of = functools.cache(inspect.signature)


def _dispatch(key: Any, name: str, arguments: Any, options: Mapping[str, Any]) -> Any:
    if key not in _rules:
        raise TraceError(f"{name} cannot be traced")
    arrays = [
        item
        for argument in (*arguments, *options.values())
        for item in (argument if isinstance(argument, list | tuple) else [argument])
        if isinstance(item, Traced)
    ]
    for array in arrays:
        array.check_is_current()
    try:
        _signature_of(_rules[key]).bind(*arguments, **options)
        result = _rules[key](*arguments, **options)
    except TraceError:
        raise
    except (TypeError, ValueError, IndexError, ArithmeticError) as error:
        raise TraceError(f"{name} cannot be traced with these arguments: {error}") from error
    is_view = _is_view[key]
    is_view = is_view(*arguments, **options) if callable(is_view) else is_view
    shared = tuple(storage for array in arrays for storage in array.storages) if is_view else ()

    def placed(item: Any) -> Any:
        """A rule may return a node that exists already, so this is a twin, which `simplified` merges."""
        if not isinstance(item, Traced):
            return item
        is_scalar = item.ndim == 0 and not is_view and key not in _NEVER_SCALAR
        return replace(item, storages=() if is_scalar else shared or (_Storage(),))

    return type(result)(map(placed, result)) if isinstance(result, list | tuple) else placed(result)


def _method(function: Any) -> Any:
    return lambda self, *arguments, **options: function(self, *arguments, **options)


def _one_tuple(arguments: tuple[Any, ...]) -> Any:
    return arguments[0] if len(arguments) == 1 else arguments


def _refusal(cause: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise TraceError(cause)

    return refuse


class _NoAttribute(TraceError, AttributeError):
    pass


@dataclass(eq=False, repr=False)
class Traced(numpy.lib.mixins.NDArrayOperatorsMixin):
    """An array that is still to be computed. It has a `given`, an `op` or a `formula`."""

    shape: Shape
    type: str
    arguments: tuple["Traced", ...] = ()
    given: Any = None
    """The name of a parameter, a constant array, or a function from a call's values by name to a number."""
    op: Mapping[str, Any] | None = None
    """Without `from`. The key that names the further arguments, if there are any, holds None."""
    formula: str = ""
    """Of a map, with `{0}` for the first argument, and `{i}` and `{n}` for the last coordinate and extent."""
    is_stored_so: bool = False
    """Whether the spec holds it in its own type, and not in `int64` or the working precision."""
    is_weak: bool = False
    bounds: tuple[int, int] | None = None
    """Of an integer, if they are narrower than its type's."""
    number: Any = None
    """Of a literal."""
    storages: tuple[_Storage, ...] = field(default_factory=lambda: (_Storage(),))
    """Those that it may lie in. A scalar has none, since it never changes."""

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<traced {self.type}{list(self.shape)}>"

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
        if method != "__call__":
            return _dispatch((ufunc, method), f"numpy.{ufunc.__name__}.{method}", arguments, options)
        (target,) = options.pop("out", (None,))
        if target is not None and target is not arguments[0]:
            raise TraceError("out= cannot be traced; use the result")
        if not options and (number := _worked_out_by_python(ufunc, arguments)) is not None:
            return number
        result = _dispatch(ufunc, f"the ufunc {ufunc.__name__}", arguments, options)
        if target is None:
            return result
        if not isinstance(target, Traced):
            raise TraceError("an array of numbers cannot take a traced one in place; write a = a + b")
        return target._become(result)

    def _become(self, result: "Traced") -> "Traced":
        """For `x += y`, which binds the name anew. Any other way to those elements is closed from then on."""
        if self.is_weak or not self.storages:
            return result
        if str(result.shape) != str(self.shape):
            raise TraceError(f"a result of shape {result.shape} cannot replace an array of {self.shape}")
        if dtypes.KINDS.index(result.kind) > dtypes.KINDS.index(self.kind):
            raise TraceError(f"a result of {result.type} cannot replace an array of {self.type}")
        if any(storage.is_argument for storage in self.storages):
            raise TraceError("an argument cannot be changed in place; write x = x + y")
        for storage in self.storages:
            storage.is_replaced = True
        return result.astype(self.type)

    def check_is_current(self) -> None:
        if any(storage.is_replaced for storage in self.storages):
            raise TraceError("this array was changed in place under another name; write x = x + y there")

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        return _dispatch(function, f"{function.__module__}.{function.__name__}", arguments, options)

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return numpy  # It has the standard's names.

    def __getitem__(self, key: Any) -> Any:
        return _dispatch("getitem", "indexing", (self, key), {})

    def __pow__(self, exponent: Any) -> Any:
        """numpy's operator squares, which gives truth values another dtype than `power` does."""
        is_square = self.kind == "b" and type(exponent) is int and exponent == 2
        return numpy.square(self) if is_square else super().__pow__(exponent)

    def __getattr__(self, name: str) -> NoReturn:
        raise _NoAttribute(f"a traced array has no attribute '{name}'")

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TraceError("an array of rank 0 has no length")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    __bool__ = _refusal("a branch cannot depend on an array's values; use numpy.where")
    __array__ = _refusal(
        "a traced array has no values, so only numpy's functions and heddle.fft can take it, with no asarray"
    )
    __index__ = __int__ = __float__ = __complex__ = item = tolist = _refusal(
        "a traced array has no value to turn into a Python number"
    )
    __round__ = _refusal("round would make a Python number; use numpy.round")
    __setitem__ = _refusal("elements cannot be assigned; use numpy.where, pad or concatenate")

    @property
    def kind(self) -> str:
        return dtypes.kind_of(self.type)

    @property
    def dtype(self) -> Any:
        """numpy's, or the name of one that it lacks."""
        return numpy.dtype(self.type) if self.type in numpy.sctypeDict else self.type

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    device = "cpu"
    T = property(numpy.transpose)
    mT = property(lambda self: numpy.swapaxes(self, -1, -2))
    real, imag = property(numpy.real), property(numpy.imag)

    def astype(self, dtype: Any, copy: bool = True, **options: Any) -> "Traced":
        converted: Traced = _dispatch(numpy.astype, "astype", (self, dtype), {"copy": copy, **options})
        return converted

    def conj(self) -> Any:
        """Unlike the ufunc, it returns a real array itself."""
        return numpy.conj(self) if self.kind == "c" else self

    conjugate = conj

    def flatten(self, *arguments: Any, **options: Any) -> Any:
        return numpy.copy(numpy.ravel(self, *arguments, **options))

    def reshape(self, *shape: Any, **options: Any) -> "Traced":
        reshaped: Traced = _dispatch(numpy.reshape, "reshape", (self, _one_tuple(shape)), options)
        return reshaped

    def transpose(self, *axes: Any) -> "Traced":
        transposed: Traced = _dispatch(
            numpy.transpose, "transpose", (self, _one_tuple(axes) if axes else None), {}
        )
        return transposed


for _name in [
    "all",
    "any",
    "argmax",
    "argmin",
    "clip",
    "copy",
    "dot",
    "max",
    "mean",
    "min",
    "ravel",
    "repeat",
    "round",
    "squeeze",
    "std",
    "sum",
    "swapaxes",
    "take",
    "var",
]:
    setattr(Traced, _name, _method(getattr(numpy, _name)))


def _worked_out_by_python(ufunc: Any, arguments: tuple[Any, ...]) -> Traced | None:
    """Arithmetic on a function's floats alone makes a new scalar: the working precision would lose digits."""
    if not all(
        type(a) in (int, float, complex) or (isinstance(a, Traced) and a.is_weak and a.given)
        for a in arguments
    ):
        return None
    kind = ufunc.resolve_dtypes(
        (
            *[
                type(a) if not isinstance(a, Traced) else complex if a.kind == "c" else float
                for a in arguments
            ],
            *[None] * ufunc.nout,
        )
    )[-1].kind
    if ufunc.nout != 1 or kind not in "fc":
        return None

    def value_of(argument: Any, given: Mapping[str, Any]) -> Any:
        if not isinstance(argument, Traced):
            return argument
        return given[argument.given] if isinstance(argument.given, str) else argument.given(given)

    def derive(given: Mapping[str, Any]) -> Any:
        return ufunc(*[value_of(argument, given) for argument in arguments]).item()

    return Traced((), "float32" if kind == "f" else "complex64", given=derive, is_weak=True)


def source(given: Any, shape: Shape, dtype: Any) -> Traced:
    return Traced(
        shape, dtypes.name_of(dtype), given=given, is_stored_so=True, storages=(_Storage(is_argument=True),)
    )


def _text_of(number: Any) -> str:
    if isinstance(number, complex) and number.real == 0 and math.isfinite(number.imag):
        return f"{number.imag}j"
    if isinstance(number, complex):
        return f"complex({_text_of(number.real)}, {_text_of(number.imag)})"
    if isinstance(number, float) and not math.isfinite(number):
        return f"{0 if math.isnan(number) else int(math.copysign(1, number))} / 0.0"
    if number == -(2**63) and isinstance(number, int):  # Its digits alone would not fit.
        return f"{number + 1} - 1"
    if isinstance(number, int) and abs(number) >= 2**63:  # It can stand only beside a float.
        return repr(float(number))
    return repr(int(number) if isinstance(number, bool) else number)


def literal(number: Any, dtype: str, shape: Shape = (), is_weak: bool = False) -> Traced:
    plain = {"b": bool, "i": int, "f": float, "c": complex}[dtypes.kind_of(dtype)](number)
    bounds = None if dtypes.is_inexact(dtype) else (int(plain), int(plain))
    return Traced(shape, dtype, formula=_text_of(plain), is_weak=is_weak, bounds=bounds, number=plain)


def _number_for(extent: Extent) -> Any:
    """An expression reads a size only as an extent of its own shape."""
    counted = Traced(shape_after([], [((extent + 1,), "bool")]), "int64", formula="{n} - 1")
    first = add_op({"op": "slice", "axis": 0, "length": 1}, counted).reshape(())
    return Traced((), "int64", (first,), formula="{0}", is_weak=True)


def traced(value: Any) -> Traced:
    """Any other array becomes a constant of the trace."""
    if isinstance(value, Traced):
        return value
    if isinstance(value, Extent):
        number: Traced = (
            _number_for(value)
            if value.is_natural
            else _number_for(Extent(f"max({value}, 0)")) - _number_for(Extent(f"max(-({value}), 0)"))
        )
        return number
    if type(value) in (bool, int, float, complex):
        return literal(
            value,
            {bool: "bool", int: "int64", float: "float32", complex: "complex64"}[type(value)],
            is_weak=True,
        )
    if isinstance(value, numpy.ndarray | numpy.generic | list | tuple | range):
        array = numpy.array(value, order="C")
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        return (
            literal(array, dtypes.name_of(array.dtype))
            if array.ndim == 0
            else source(array, array.shape, array.dtype)
        )
    described = describe(value, "a constant")
    if getattr(value, "grad_fn", None) is not None:
        raise TraceError(
            "this tensor comes of trained ones, and would keep its present value; pass it as an argument"
        )
    return source(value, tuple(described["shape"]), described["dtype"])


def as_strong(value: Any) -> Traced:
    """As `traced`, but a Python number no longer yields to the dtypes beside it. It keeps all its digits."""
    array = traced(value)
    return (
        Traced(array.shape, array.type, (array,), formula="{0}", bounds=array.bounds)
        if array.is_weak
        else array
    )


def add_op(op: Mapping[str, Any], *arguments: Traced, dtype: str | None = None) -> Traced:
    """Without a `dtype` it is a view, which keeps its first argument's."""
    names = [f"argument_{k}" for k in range(1, len(arguments))]
    shape = shape_after([with_names(op, names)], [(argument.shape, argument.type) for argument in arguments])
    first = arguments[0]
    if dtype:
        return Traced(shape, dtype, arguments, op=op)
    bounds = None if op["op"] in ("pad", "concatenate") else first.bounds
    return Traced(shape, first.type, arguments, op=op, is_stored_so=first.is_stored_so, bounds=bounds)


def with_names(op: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    return {
        key: value if value is not None else names if key == "with" else names[0] for key, value in op.items()
    }
