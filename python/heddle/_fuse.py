"""`fuse`, which runs a function that is written with numpy's names as one plan."""

import copy
import functools
import inspect
import itertools
import os
import sys
import sysconfig
import traceback
import weakref
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._errors import ArgumentError, Error, TraceError, by_key_alone
from ._frameworks import Framework, Jax, describe, framework_of, is_array, is_compiling, known_framework
from ._memory import Memory
from ._options import DEFAULT_BACKEND, Backend
from ._plan import Plan, plan

if TYPE_CHECKING:
    from ._trace import Written

LaunchAxes = Mapping[str, Mapping[int, str]]

_by_number: "weakref.WeakValueDictionary[int, Fused]" = weakref.WeakValueDictionary()
_numbers = itertools.count()


@dataclass(slots=True)
class _Trace:
    written: "Written"
    result: Any
    """What the function returned, with `_Place`s for its arrays."""
    names: list[str]
    """Of the call's arguments."""
    found: dict[str, Any]
    """The arrays that the function made or found by itself."""
    derived: dict[str, Callable[[Mapping[str, Any]], Any]]
    """The scalars that it worked out from its floats."""
    plan: Plan | None = None
    constants: dict[Hashable, dict[str, Any]] = field(default_factory=dict)
    """The arrays of `found`, for each library and device."""


@dataclass(slots=True)
class _Call:
    """A trace, and where among a call's arguments its sources are."""

    trace: _Trace
    input: int
    others: list[tuple[str, int]]


class _Place(int):
    """Of an array among a plan's outputs."""


def _mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {key: _mapped(item, change) for key, item in tree.items()}
    if isinstance(tree, tuple | list):
        items = [_mapped(item, change) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    return change(tree)


def _at_users_line(error: TraceError) -> TraceError:
    libraries = (os.path.dirname(__file__) + os.sep, sysconfig.get_path("platlib") + os.sep)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(libraries[0])
    ]
    frames = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames[:1]
    if frames:
        error.args = (f"{frames[-1].filename}:{frames[-1].lineno}: {error}\n  {frames[-1].line}".rstrip(),)
    return error


def _name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def _static(value: Any, name: str) -> object:
    """What tells one trace from another, of an argument that is no array."""
    if type(value) in (float, complex):
        return type(value)
    if isinstance(value, tuple | list) and not any(map(is_array, value)):
        return type(value), *[
            (type(item), item) if isinstance(item, float | complex) else _static(item, name) for item in value
        ]
    if not isinstance(value, Hashable) or isinstance(value, tuple):
        raise ArgumentError(
            f"{name} must be an array, a number, or something that can be hashed and holds no array"
        )
    return type(value), value


def _kind(value: Any) -> object:
    """What tells one call from another, of any argument."""
    return framework_of(value, "").layout(value, "") if is_array(value) else _static(value, "")


class Fused:
    """A function that is traced once for each kind of call. Get one from `heddle.fuse`."""

    def __init__(self, function: Callable[..., Any], launch_axes: LaunchAxes, backend: Backend) -> None:
        # A callable object's own attributes would hide this one's methods.
        functools.update_wrapper(self, function, updated=["__dict__"] if inspect.isfunction(function) else [])
        self._function = function
        self._name = _name_of(function)
        self._signature = inspect.signature(function)
        self._launch_axes = launch_axes
        self._backend = backend
        self._number = next(_numbers)
        _by_number[self._number] = self
        self._by_layout: Memory[_Call] = Memory()
        self._by_spec: Memory[_Trace] = Memory()
        if unknown := launch_axes.keys() - self._signature.parameters.keys():
            raise ArgumentError(f"launch_axes names '{min(unknown)}', which is no parameter of the function")

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def spec(self, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        """The spec that this call would run."""
        return copy.deepcopy(self._find(arguments, keywords).trace.written.spec)

    def constants(self, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        """The operands and scalars of that spec which the function makes or finds by itself."""
        trace = self._find(arguments, keywords).trace
        numbers = dict(zip(trace.names, (*arguments, *keywords.values()), strict=True))
        return trace.found | {name: derive(numbers) for name, derive in trace.derived.items()}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if is_compiling():
            from ._torch import fused_in_graph

            return fused_in_graph(self._number, arguments, keywords)
        return self._run(arguments, keywords, Plan._call)

    def _run(self, arguments: tuple[Any, ...], keywords: dict[str, Any], call: Callable[..., Any]) -> Any:
        given = (*arguments, *keywords.values()) if keywords else arguments
        try:
            key: tuple[object, ...] = tuple(keywords) if keywords else ()
            for value in given:
                framework = known_framework(type(value))
                key += (framework.layout(value, "") if framework else _kind(value),)
        except ArgumentError:
            # Another fused function may be calling this one.
            if any(type(value).__name__ == "Traced" for value in given):
                return self._function(*arguments, **keywords)
            self._find(arguments, keywords)  # It refuses the argument by name.
            raise
        known = self._by_layout.get(key, Fused._find, self, arguments, keywords)
        trace, x, values = known.trace, given[known.input], {}
        for name, place in known.others:
            values[name] = given[place]
        if trace.found or trace.derived:
            values |= self._constants(trace, framework_of(x, "input"), x)
            numbers = dict(zip(trace.names, given, strict=True))
            values |= {name: derive(numbers) for name, derive in trace.derived.items()}
        outputs = call(trace.plan or self._plan(trace), x, None, values)
        if type(trace.result) is _Place:
            return outputs
        results = list(outputs.values()) if isinstance(outputs, dict) else [outputs]
        return _mapped(trace.result, lambda item: results[item] if type(item) is _Place else item)

    def _plan(self, trace: _Trace) -> Plan:
        try:
            trace.plan = plan(trace.written.spec, backend=self._backend)
        except Error as error:
            error.args = (f"in the spec of {self._name}, {by_key_alone(error)}",)
            raise
        return trace.plan

    def _constants(self, trace: _Trace, framework: Framework, like: Any) -> dict[str, Any]:
        place = framework, None if type(framework) is Jax else str(getattr(like, "device", None))
        constants = None if framework.is_recording() else trace.constants.get(place)
        if constants is None:
            constants = {
                name: framework.from_numpy(array, like) if type(array).__module__ == "numpy" else array
                for name, array in trace.found.items()
            }
            if not framework.is_recording():
                trace.constants[place] = constants
        return constants

    def _find(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> _Call:
        self._signature.bind(*arguments, **keywords)
        named = [
            name for name, own in self._signature.parameters.items() if own.kind <= own.POSITIONAL_OR_KEYWORD
        ]
        names = [named[k] if k < len(named) else f"array_{k}" for k in range(len(arguments))] + list(keywords)
        given = dict(zip(names, (*arguments, *keywords.values()), strict=True))
        arrays = {name: self._describe(value, name) for name, value in given.items() if is_array(value)}
        if not arrays:
            raise ArgumentError(f"{self._name} was given no array")
        is_narrow = (
            type(framework_of(given[next(iter(arrays))], "")) is Jax
            and not sys.modules["jax"].config.jax_enable_x64
        )
        key = (
            len(arguments),
            repr(arrays),
            is_narrow,
            *[(name, _static(value, name)) for name, value in given.items() if name not in arrays],
        )
        trace = self._by_spec.get(key, self._trace, given, arrays, len(arguments), is_narrow)
        sources = trace.written.sources.items()
        places = {name: names.index(node.given) for name, node in sources if isinstance(node.given, str)}
        return _Call(trace, places.pop("input"), list(places.items()))

    def _describe(self, array: Any, name: str) -> dict[str, Any]:
        described = describe(array, name)
        shape = described["shape"] = list(described["shape"])
        for axis, size in self._launch_axes.get(name, {}).items():
            if not -len(shape) <= axis < len(shape):
                raise ArgumentError(f"launch_axes has axis {axis} of {name}, whose rank is {len(shape)}")
            shape[axis] = size
        if "strides" in described and name in self._launch_axes:
            described["strides"] = [
                1 if stride == 1 else f"{name}_stride{k}" for k, stride in enumerate(described["strides"])
            ]
        return described

    def _trace(
        self, given: dict[str, Any], arrays: dict[str, dict[str, Any]], by_position: int, is_narrow: bool
    ) -> _Trace:
        """`is_narrow` says that the arrays' library has no int64."""
        from ._trace import Extent, Traced, source, write

        traced = dict(given)
        for name, value in given.items():
            if name in arrays:
                shape = tuple(
                    Extent(extent, True) if isinstance(extent, str) else extent
                    for extent in arrays[name]["shape"]
                )
                traced[name] = source(name, shape, arrays[name]["dtype"])
            elif type(value) in (float, complex):
                traced[name] = Traced(
                    (), "float32" if type(value) is float else "complex64", given=name, is_weak=True
                )
        results: list[Traced] = []

        def take(item: Any) -> Any:
            if not isinstance(item, Traced):
                return item
            item.check_is_current()
            results.append(item.astype("int32") if is_narrow and item.type == "int64" else item)
            return _Place(len(results) - 1)

        try:
            pairs = list(traced.items())
            result = _mapped(
                self._function(*[value for _, value in pairs[:by_position]], **dict(pairs[by_position:])),
                take,
            )
        except TraceError as error:
            raise _at_users_line(error) from None
        if not results:
            raise TraceError(f"{self._name} returns nothing that depends on its arrays")
        written = write(results, traced[next(iter(arrays))])
        own = {name: node.given for name, node in written.sources.items() if not isinstance(node.given, str)}
        derived = {name: own.pop(name) for name, value in list(own.items()) if not is_array(value)}
        for name, node in written.sources.items():
            described = describe(own[name], name) if name in own else arrays.get(node.given, {})
            if "strides" in described:
                array = written.spec["input"] if name == "input" else written.spec["operands"][name]
                array["strides"] = list(described["strides"])
        if self._name.isascii() and self._name.isidentifier():
            written = written._replace(spec={"name": self._name} | written.spec)
        return _Trace(written, result, list(given), own, derived)


def fused_by_number(number: int) -> Fused:
    return _by_number[number]


def fuse(
    function: Callable[..., Any] | None = None,
    /,
    *,
    launch_axes: LaunchAxes | None = None,
    backend: Backend = DEFAULT_BACKEND,
) -> Any:
    """Runs a function that is written with numpy's names as one plan, on the arrays of any library.

    Arrays among its arguments are traced, and so are floats and complex numbers. All else is a constant of
    the trace. `launch_axes` names axes whose extents may change with no new trace: `{"x": {0: "batch"}}`.
    """
    if function is None:
        return functools.partial(fuse, launch_axes=launch_axes, backend=backend)
    return Fused(function, launch_axes or {}, backend)
