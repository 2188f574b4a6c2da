"""`apply`, which writes the spec itself."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Integral, Number, Real
from typing import Any, TypeVar, overload

from ._errors import ArgumentError, Error, SpecError, by_key_alone
from ._frameworks import Jax, describe, framework_of, is_compiling, known_framework
from ._memory import Memory
from ._options import DEFAULT_BACKEND, Backend, as_named
from ._plan import Plan, joined, plan
from ._spec import fingerprint

Array = TypeVar("Array")
Ops = Sequence[Mapping[str, Any]]

Describe = Callable[[Any, str], dict[str, Any]]

_plans: Memory[Plan] = Memory()


def _layout(value: Any, role: str) -> Hashable:
    return type(value) if isinstance(value, Number) else framework_of(value, role).layout(value, role)


def _source(array: Any, x: Any, values: dict[str, Any]) -> str | None:
    """The name under which an array of `out` is read too."""
    return "input" if array is x else next((name for name, value in values.items() if value is array), None)


def _out_key(out: Any, x: Any, values: dict[str, Any]) -> Hashable:
    if not isinstance(out, Mapping):
        return out is x or _layout(out, "output")
    return tuple([(name, _source(array, x, values) or _layout(array, name)) for name, array in out.items()])


def _part(spec: Mapping[str, Any], key: str) -> dict[str, Any]:
    part = spec.get(key)
    if part is not None and not isinstance(part, Mapping):
        raise SpecError(f"{key}: expected an object, found a {type(part).__name__}")
    return dict(part or {})


def _outputs(
    given: Mapping[str, Any], out: Any, x: Any, values: dict[str, Any], describe: Describe
) -> dict[str, Any]:
    """The spec's `outputs`, with what the arrays of `out` add. The plan refuses any other name."""
    outputs = _part(given, "outputs")
    for name, array in as_named(out, "for a spec with outputs, out").items():
        if name in outputs:
            described = describe(array, name)
            if source := _source(array, x, values) or _part(outputs, name).get("overwrites"):
                described = {"dtype": described["dtype"], "overwrites": source}
            outputs[name] = described | _part(outputs, name)
    return outputs


def _spec(x: Any, ops: Any, out: Any, values: dict[str, Any], describe: Describe) -> dict[str, Any]:
    """Whatever a spec in `ops` says stands. Its scalars are left for `_plan` to complete."""
    spec = dict(ops) if isinstance(ops, Mapping) else {"ops": ops}
    if spec.get("input") is not None:
        raise ArgumentError("apply describes the input itself; leave it out of the spec, or use heddle.plan")
    operands = {
        name: describe(value, name) for name, value in values.items() if not isinstance(value, Number)
    }
    spec |= {"input": describe(x, "input"), "operands": operands | _part(spec, "operands")}
    if out is not None and spec.get("outputs") is not None:
        spec["outputs"] = _outputs(spec, out, x, values, describe)
    elif out is not None:
        spec["output"] = describe(out, "output") | _part(spec, "output")
        spec.setdefault("in_place", out is x)
    return spec


def _plan(spec: dict[str, Any], values: dict[str, Any], backend: Backend) -> Plan:
    """As in numpy, Python's numbers take the precision of the rest, and do not raise it."""

    def with_scalars(dtypes: dict[str, str]) -> Plan:
        return plan(spec | {"scalars": dtypes | _part(spec, "scalars")}, backend=backend)

    scalars = {
        name: "float32" if isinstance(value, Real) else "complex64"
        for name, value in values.items()
        if isinstance(value, Number)
    }
    try:
        single = with_scalars(scalars)
    except SpecError:
        # An int is a real, except in a spec whose operators on bits refuse that.
        scalars |= {name: "int64" for name, value in values.items() if isinstance(value, Integral)}
        single = with_scalars(scalars)
    if not (scalars and single._native.is_double):
        return single
    wider = {"float32": "float64", "complex64": "complex128"}
    return with_scalars({name: wider.get(dtype, dtype) for name, dtype in scalars.items()})


def _plan_of_call(x: Any, ops: Any, out: Any, values: dict[str, Any], backend: Backend) -> Plan:
    return _plan(_spec(x, ops, out, values, describe), values, backend)


def plan_for(
    x: Any, ops: Any, out: Any, values: dict[str, Any], backend: Backend, describe: Describe
) -> Plan:
    """For arrays that only their own library can describe."""
    spec = _spec(x, ops, out, values, describe)
    kinds = tuple((name, type(value)) for name, value in values.items() if isinstance(value, Number))
    return _plans.get((fingerprint(spec), backend, kinds), lambda: _plan(spec, values, backend))


@overload
def apply(
    x: Array,
    ops: Ops,
    named: Mapping[str, Any] | None = None,
    /,
    *,
    out: Array | None = None,
    backend: Backend = DEFAULT_BACKEND,
    **values: Any,
) -> Array: ...


@overload
def apply(
    x: Array,
    ops: Mapping[str, Any],
    named: Mapping[str, Any] | None = None,
    /,
    *,
    out: Array | Mapping[str, Array] | None = None,
    backend: Backend = DEFAULT_BACKEND,
    **values: Any,
) -> Any: ...


def apply(
    x: Any,
    ops: Ops | Mapping[str, Any],
    named: Mapping[str, Any] | None = None,
    /,
    *,
    out: Any = None,
    backend: Backend = DEFAULT_BACKEND,
    **values: Any,
) -> Any:
    """Runs ops on an array, whose shape, dtype and strides describe the input. The plan is remembered.

    Other arrays, by name, are operands, and numbers are scalars. The result is cast to the dtype of `out`,
    and `out=x` runs in place. `named` holds more values, such as one named `out` or `backend`.

    `ops` may also be a spec with no `input`. If that has `outputs`, the result and `out` are dicts by name.
    """
    if named is not None:
        values = joined(named, values)
    if is_compiling():
        from ._torch import apply_in_graph

        return apply_in_graph(x, ops, out, values, backend)
    framework = known_framework(type(x)) or framework_of(x, "input")
    try:
        if not framework.is_recording():
            key = (
                fingerprint(ops),
                backend,
                framework,
                framework.layout(x, "input"),
                None if out is None else _out_key(out, x, values),
                tuple([(name, _layout(value, name)) for name, value in values.items()]) if values else (),
            )
            try:
                found = _plans.get(key, _plan_of_call, x, ops, out, values, backend)
                if type(framework) is Jax:
                    return found._call_in_jax(x, out, values)
                return found._launch(framework, x, x, out, values)
            except ArgumentError:
                if not framework.needs_operator((x, out, values)):
                    raise
        from ._torch import call_ops

        return call_ops(x, ops, out, values, backend)
    except Error as error:
        raise by_key_alone(error) from error.__cause__
