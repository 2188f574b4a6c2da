"""A plan as a pure function of a list of dense arrays, which is what frameworks can differentiate and batch.

Nothing here knows a framework: whatever runs kernels takes a `Runner`.
"""

import functools
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ._errors import ArgumentError
from ._plan import Plan
from ._sizes import PLAIN, Formula, Functions, evaluate, only_unknown, solve

Numbers = Mapping[str, Any]
"""Scalars and sizes by name. A function takes those that it has, and passes over any others."""

_LAYOUT = ("strides", "offset", "planar", "overwrites")


class Declared(NamedTuple):
    """An array or a scalar, as the spec declares it."""

    name: str
    shape: tuple[Formula, ...]
    dtype: str

    @property
    def has_gradient(self) -> bool:
        return "float" in self.dtype or "complex" in self.dtype

    def extents(self, sizes: Numbers, functions: Functions = PLAIN) -> tuple[Any, ...]:
        return tuple(evaluate(extent, sizes, functions) for extent in self.shape)


class Runner(Protocol):
    def run(self, function: "Function", arrays: Sequence[Any], numbers: Numbers) -> Sequence[Any]: ...
    def zeros(self, declared: Declared, sizes: Numbers) -> Any: ...


class _Gradient(NamedTuple):
    function: "Function"
    arrays: dict[int, int]  # From places among its arrays to those among the forward function's,
    seeds: dict[int, int]  # and to the outputs whose gradients they are.
    results: dict[int, int]  # From the forward function's arrays to its own outputs.


def remembered(method: Callable[..., Any]) -> Any:
    """Unlike `functools.cache`, this lets go of the results with their object."""

    @functools.wraps(method)
    def remembering(self: "Function", *arguments: Any) -> Any:
        key = method.__name__, arguments
        if key not in self._made:
            self._made[key] = method(self, *arguments)
        return self._made[key]

    return remembering


class Function:
    """Get one from `function_of`."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.arrays, self.scalars, self.outputs = (
            [Declared(*declared) for declared in declarations] for declarations in plan._native.signature
        )
        self.sizes = plan._native.launch_sizes
        self.is_gradient = False
        self._made: dict[Any, Any] = {}
        # The extents that tell sizes, in an order in which each has only one unknown.
        self._clues: list[tuple[int, int, str]] = []
        self.loose_sizes: list[str] = []
        """Those that no array shows."""
        known: list[str] = []
        while missing := [name for name in self.sizes if name not in known]:
            clue = self._find_clue(known)
            if clue is None:
                self.loose_sizes.append(missing[0])
            else:
                self._clues.append(clue)
            known.append(clue[2] if clue else missing[0])

    def _find_clue(self, known: list[str]) -> tuple[int, int, str] | None:
        clues = [
            (len(extent) + len(extent[-1][1]), k, axis, name)
            for k, declared in enumerate(self.arrays)
            for axis, extent in enumerate(declared.shape)
            if (name := only_unknown(extent, known))
        ]
        return min(clues)[1:] if clues else None  # The simplest, since a product of 0 tells nothing.

    def with_sizes(
        self, shapes: Sequence[Sequence[Any]], numbers: Numbers, functions: Functions = PLAIN
    ) -> Numbers:
        """Adds the sizes that the arrays show, and checks their shapes."""

        def refuse(k: int) -> ArgumentError:
            name = self.arrays[k].name
            wanted = _arrays_of(self.spec())[name]["shape"]
            return ArgumentError(
                f"{name} has shape {list(shapes[k])}, where the spec has {wanted}".replace("'", "")
            )

        known = dict(numbers)
        for k, declared in enumerate(self.arrays):
            if len(shapes[k]) != len(declared.shape):
                raise refuse(k)
        for k, axis, name in self._clues:
            if name not in known:
                known[name] = solve(self.arrays[k].shape[axis], name, shapes[k][axis], known, functions)
        for k, declared in enumerate(self.arrays):
            if any(a != b for a, b in zip(shapes[k], declared.extents(known, functions), strict=True)):
                raise refuse(k)
        return known

    def check_dtypes(self, dtypes: Sequence[str]) -> None:
        for declared, dtype in zip(self.arrays, dtypes, strict=True):
            if dtype != declared.dtype:
                raise ArgumentError(f"{declared.name} has dtype {dtype}, where the spec has {declared.dtype}")

    def own(self, numbers: Numbers) -> dict[str, Any]:
        return {
            name: numbers[name]
            for name in [declared.name for declared in self.scalars] + self.sizes
            if name in numbers
        }

    def spec(self) -> Any:
        return json.loads(self.plan._native.canonical)

    @remembered
    def with_strides(self, strides: tuple[tuple[int, ...] | None, ...]) -> Plan:
        spec = self.spec()
        for declared, own in zip(self.arrays, strides, strict=True):
            _arrays_of(spec)[declared.name]["strides"] = own
        return self.plan._like(spec)

    @remembered
    def with_arrays_for(self, scalars: tuple[tuple[str, str], ...]) -> "Function":
        """These scalars become operands of rank 0, with the dtypes beside them."""
        spec = self.spec()
        for name, dtype in scalars:
            del spec["scalars"][name]
            spec.setdefault("operands", {})[name] = {"shape": [], "dtype": dtype}
        return function_of(self.plan._like(spec))

    @remembered
    def batched(self, arrays: tuple[int, ...]) -> "Function | None":
        """Those arrays and all outputs get a new first axis. None if that cannot be done."""
        if not self.plan._context._compiles:  # No bundle holds the batched spec.
            return None
        text = self.plan._native.with_batch_axis({self.arrays[k].name for k in arrays})
        if text is None:
            return None
        function = function_of(self.plan._like(json.loads(text)))
        function.is_gradient = self.is_gradient
        return function

    @remembered
    def _gradient(self, of: tuple[int, ...], through: tuple[int, ...], conjugates: bool) -> _Gradient | None:
        """Of just those arrays that the outputs depend on. None if there are none."""
        if not of or not through:
            return None
        text, primal, seeds, results, are_reached = self.plan._native.gradient(
            [self.arrays[k].name for k in of], [self.outputs[k].name for k in through], conjugates
        )
        if not all(are_reached):
            reached: _Gradient | None = self._gradient(
                tuple(itertools.compress(of, are_reached)), through, conjugates
            )
            return reached
        function = function_of(self.plan._like(json.loads(text)))
        function.is_gradient = True
        places = {declared.name: k for k, declared in enumerate(function.arrays)}
        names = [primal] + [declared.name for declared in self.arrays[1:]]
        outputs = [declared.name for declared in function.outputs]
        return _Gradient(
            function,
            {places[name]: k for k, name in enumerate(names) if name in places},
            {places[name]: k for name, k in zip(seeds, through, strict=True) if name in places},
            {k: outputs.index(name) for k, name in zip(of, results, strict=True)},
        )

    def _inexact_outputs(self) -> tuple[int, ...]:
        return tuple(k for k, declared in enumerate(self.outputs) if declared.has_gradient)

    def needed_for_gradients(self, of: Sequence[int]) -> set[int]:
        gradient = self._gradient(tuple(of), self._inexact_outputs(), False)
        return set(gradient.arrays.values()) if gradient else set()

    def pull_back(
        self,
        runner: Runner,
        arrays: Sequence[Any],
        numbers: Numbers,
        seeds: Mapping[int, Any],
        of: Sequence[int],
        conjugates: bool = False,
    ) -> dict[int, Any]:
        """The gradients of some arrays, from those of some outputs. `numbers` has every size.

        An array may be None if the gradients do not depend on its values. Those that no output depends
        on get no gradient.
        """
        gradient = self._gradient(tuple(of), tuple(seeds), conjugates)
        if gradient is None:
            return {}
        given = {place: seeds[k] for place, k in gradient.seeds.items()}
        for place, k in gradient.arrays.items():
            given[place] = runner.zeros(self.arrays[k], numbers) if arrays[k] is None else arrays[k]
        results = runner.run(gradient.function, [given[place] for place in sorted(given)], numbers)
        return {k: results[place] for k, place in gradient.results.items()}

    def push_forward(
        self, runner: Runner, arrays: Sequence[Any], numbers: Numbers, tangents: Mapping[int, Any]
    ) -> dict[int, Any]:
        """The tangents of the outputs that have gradients, from those of some arrays.

        A gradient is linear in its seeds, so its own gradient with respect to those is the derivative.
        """
        through = self._inexact_outputs()
        found = {}
        if gradient := self._gradient(tuple(tangents), through, False):
            inner: list[Any] = [None] * len(gradient.function.arrays)
            for place, k in gradient.arrays.items():
                inner[place] = arrays[k]
            seeds = {place: tangents[k] for k, place in gradient.results.items()}
            results = gradient.function.pull_back(runner, inner, numbers, seeds, list(gradient.seeds))
            found = {k: results[place] for place, k in gradient.seeds.items() if place in results}
        return {k: found[k] if k in found else runner.zeros(self.outputs[k], numbers) for k in through}


def _arrays_of(spec: Any) -> dict[str, Any]:
    return {"input": spec["input"], **spec.get("operands", {})}


def function_of(plan: Plan) -> Function:
    """Its outputs are the plan's, but each is a new array."""
    if plan._function is None:
        spec = json.loads(plan._native.canonical)
        arrays = [*_arrays_of(spec).values(), spec.get("output", {}), *spec.get("outputs", {}).values()]
        dropped = [array.pop(key) for array in arrays for key in _LAYOUT if key in array]
        is_pure = not spec.pop("in_place", False) and not dropped
        plan._function = Function(plan) if is_pure else function_of(plan._like(spec))
    function: Function = plan._function
    return function
