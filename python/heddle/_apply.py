"""`apply`, which writes the spec itself."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral, Number, Real
from typing import Any, TypeVar

from . import _native
from ._errors import SpecError
from ._frameworks import framework_of
from ._plan import Backend, Plan, joined, plan
from ._spec import fingerprint

Array = TypeVar("Array")

_REMEMBERED = 256
_plans: dict[Hashable, Plan] = {}


def _layout(value: Any, role: str) -> Hashable:
    return type(value) if isinstance(value, Number) else framework_of(value, role).layout(value, role)


def _describe(array: Any, role: str) -> dict[str, Any]:
    shape, dtype, strides = _native.describe(framework_of(array, role).export(array, role), role)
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
    spec["scalars"] = {
        name: "float32" if isinstance(value, Real) else "complex64"
        for name, value in values.items()
        if name not in operands
    }
    return spec


def _plan(spec: dict[str, Any], values: dict[str, Any], backend: Backend) -> Plan:
    """As in numpy, Python's numbers take the precision of the rest, and do not raise it."""
    try:
        single = plan(spec, backend=backend)
    except SpecError:
        # An int is a real, except in a spec whose operators on bits refuse that.
        integers = {name: "int64" for name, value in values.items() if isinstance(value, Integral)}
        spec = spec | {"scalars": spec["scalars"] | integers}
        single = plan(spec, backend=backend)
    if not (spec["scalars"] and single._native.is_double):
        return single
    wider = {"float32": "float64", "complex64": "complex128"}
    scalars = {name: wider.get(dtype, dtype) for name, dtype in spec["scalars"].items()}
    return plan(spec | {"scalars": scalars}, backend=backend)


def apply(
    x: Array,
    ops: Sequence[Mapping[str, Any]],
    named: Mapping[str, Any] | None = None,
    /,
    *,
    out: Array | None = None,
    backend: Backend = "gpu",
    **values: Any,
) -> Array:
    """Runs ops on an array, whose shape, dtype and strides describe the input. The plan is remembered.

    Other arrays, by name, are operands, and numbers are scalars. The result is cast to the dtype of `out`,
    and `out=x` runs in place. `named` holds more values, such as one named `out` or `backend`.
    """
    if named is not None:
        values = joined(named, values)
    framework = framework_of(x, "input")
    if framework.is_tracing():
        return framework.untraced(apply)(x, ops, values, out=out, backend=backend)
    key = (
        fingerprint(ops),
        backend,
        framework,
        framework.layout(x, "input"),
        None if out is None else out is x or _layout(out, "output"),
        tuple([(name, _layout(value, name)) for name, value in values.items()]) if values else (),
    )
    found = _plans.pop(key, None) or _plan(_spec(x, ops, out, values), values, backend)
    _plans[key] = found  # A dict keeps its order, so the least recently used is first.
    if len(_plans) > _REMEMBERED:
        _plans.pop(list(_plans)[0], None)
    result: Array = found._call(framework, x, x, out, values)
    return result
