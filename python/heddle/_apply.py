"""`apply`, which writes the spec itself."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Number, Real
from typing import Any, TypeVar

from . import _native
from ._frameworks import framework_of
from ._plan import Backend, Plan, plan

Array = TypeVar("Array")

_REMEMBERED = 256
_plans: dict[Hashable, Plan] = {}


def _layout(value: Any, role: str) -> Hashable:
    return type(value) if isinstance(value, Number) else framework_of(value, role).layout(value)


def _describe(array: Any, role: str) -> dict[str, Any]:
    shape, dtype, strides = _native.describe(framework_of(array, role).export(array), role)
    described: dict[str, Any] = {"shape": shape, "dtype": dtype}
    # Dense arrays leave their strides out, to share the cache's and bundles' entries with written specs.
    dense = 1
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        if extent > 1 and stride != dense and 0 not in shape:
            described["strides"] = strides
        dense *= extent
    return described


def _spec(x: Any, ops: Any, out: Any, values: dict[str, Any]) -> dict[str, Any]:
    operands = {
        name: _describe(value, name) for name, value in values.items() if not isinstance(value, Number)
    }
    spec = {"input": _describe(x, "input"), "operands": operands, "ops": ops}
    if out is not None:
        spec["output"] = _describe(out, "output")
        spec["in_place"] = out is x
    # As in numpy, a Python number does not raise the precision.
    arrays = [spec["input"], spec.get("output", spec["input"]), *operands.values()]
    wide = any(array["dtype"] in ("float64", "complex128") for array in arrays)
    real, complex_ = ("float64", "complex128") if wide else ("float32", "complex64")
    numbers = {name: value for name, value in values.items() if name not in operands}
    spec["scalars"] = {name: real if isinstance(value, Real) else complex_ for name, value in numbers.items()}
    return spec


def apply(
    x: Array,
    ops: Sequence[Mapping[str, Any]],
    /,
    *,
    out: Array | None = None,
    backend: Backend = "gpu",
    **values: Any,
) -> Array:
    """Runs ops on an array, whose shape, dtype and strides describe the input. The plan is remembered.

    Other arrays, by name, are operands, and numbers are scalars. The result is cast to the dtype of `out`,
    and `out=x` runs in place.
    """
    key = (
        repr(ops),
        backend,
        framework_of(x, "input").layout(x),
        None if out is None else out is x or _layout(out, "output"),
        tuple([(name, _layout(value, name)) for name, value in values.items()]) if values else (),
    )
    found = _plans.pop(key, None) or plan(_spec(x, ops, out, values), backend=backend)
    _plans[key] = found  # A dict keeps its order, so the least recently used is first.
    if len(_plans) > _REMEMBERED:
        _plans.pop(list(_plans)[0], None)
    result: Array = found(x, out=out, **values)
    return result
