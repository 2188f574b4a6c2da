"""Turns a call of a plan into one of its `Function`, and the function's outputs into the plan's result."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from ._errors import ArgumentError
from ._function import Declared, Function, Numbers, function_of
from ._plan import Plan


class Arrays(Protocol):
    """How one framework's arrays are taken."""

    def is_array(self, value: Any) -> bool: ...
    def dtype(self, array: Any) -> str: ...
    def converted(self, array: Any, dtype: str) -> Any: ...
    def as_declared(self, value: Any, declared: Declared) -> Any:
        """The array for a declared one, which may come as the pair of its parts."""


def _array_type(scalar: str, wanted: str, given: str) -> str:
    """For a scalar that comes as an array. That keeps its own width, since JAX may have no wider."""
    wanted_kind, given_kind = (("float" in name) + 2 * ("complex" in name) for name in (wanted, given))
    if given_kind > wanted_kind:
        raise ArgumentError(f"scalar '{scalar}' is {wanted}, so it cannot be an array of {given}")
    if given_kind == wanted_kind:
        return given
    return "float32" if wanted_kind == 1 else "complex128" if given == "float64" else "complex64"


def bind(
    plan: Plan, x: Any, values: Mapping[str, Any], taking: Arrays
) -> tuple[Function, list[Any], Numbers]:
    """Sorts the values of a call. A scalar that is given as an array becomes an operand."""
    function = function_of(plan)
    values = dict(values)
    plan._drop_fixed_sizes(values)
    scalars = {declared.name: declared.dtype for declared in function.scalars}
    for name in values:
        if not any(name in names for names in (plan._operands, scalars, plan._native.launch_sizes)):
            raise ArgumentError(f"the spec has no operand, scalar or size '{name}'")
    wanted = {
        "operand": [declared.name for declared in function.arrays[1:]],
        "scalar": list(scalars),
        "size": function.loose_sizes,
    }
    for kind, names in wanted.items():
        if missing := [name for name in names if name not in values]:
            raise ArgumentError(f"{kind} '{missing[0]}' is missing")

    given = {**values, "input": x}
    traced = {
        name: _array_type(name, wanted, taking.dtype(values[name]))
        for name, wanted in scalars.items()
        if taking.is_array(values[name])
    }
    given |= {name: taking.converted(values[name], dtype) for name, dtype in traced.items()}
    if traced:
        function = function.with_arrays_for(tuple(traced.items()))
    return (
        function,
        [taking.as_declared(given[declared.name], declared) for declared in function.arrays],
        function.own(values),
    )


def as_result(plan: Plan, outputs: Sequence[Any]) -> Any:
    """What a call of the plan returns, from the outputs of its function."""
    parts = [
        (array.real, array.imag) if planar else array
        for array, (_, _, planar, _) in zip(outputs, plan._outputs, strict=True)
    ]
    return parts[0] if plan._names is None else dict(zip(plan._names, parts, strict=True))


def outputs_in(result: Any) -> list[Any]:
    """The outputs in what a call returns, which is one array or a dict of them."""
    return list(result.values()) if isinstance(result, dict) else [result]
