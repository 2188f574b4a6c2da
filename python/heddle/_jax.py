"""Calls a plan from JAX, under any of `jit`, `vmap`, `jvp` and `grad`.

A call is the primitive `heddle_call`, and its derivative is `heddle_tangent`. That is linear in its tangents,
and its transpose is a call of the gradient.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import jax
import jax.numpy as jnp
from jax._src.dispatch import prim_requires_devices_during_lowering
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ._binding import as_result, bind
from ._errors import ArgumentError
from ._function import Declared, Function, Numbers, function_of
from ._plan import Plan
from ._xla import launch, launch_function
from ._xla_sharding import explicit_shardings, partitioned

# JAX reuses a trace for equal numbers, and only their text tells 0.0 from -0.0.
Frozen = tuple[tuple[str, Any, str], ...]


def _freeze(numbers: Numbers) -> Frozen:
    return tuple([(name, value, str(value)) for name, value in numbers.items()])


def _thaw(numbers: Frozen) -> dict[str, Any]:
    return {name: value for name, value, _ in numbers}


def _varying_alike(arrays: Sequence[Any]) -> list[Any]:
    """Under `shard_map`, this is what has JAX sum the gradient of an array that all devices share."""
    own = [_varying_axes(jax.typeof(array)) for array in arrays]
    every = frozenset().union(*own)
    return [
        array if axes == every else jax.lax.pcast(array, tuple(every - axes), to="varying")
        for array, axes in zip(arrays, own, strict=True)
    ]


def _varying_axes(given: Any) -> frozenset[str]:
    return frozenset(given.mat.varying if hasattr(given, "mat") else given.vma)


def _type_like(given: Any, shape: Sequence[int], dtype: str) -> Any:
    """It keeps the mesh, and the axes of that along which the array varies."""
    sharding = given.sharding.update(spec=jax.sharding.PartitionSpec())
    return given.update(shape=shape, dtype=jnp.dtype(dtype), weak_type=False, sharding=sharding)


class _Runner:
    def run(self, function: Function, arrays: Sequence[Any], numbers: Numbers) -> Sequence[Any]:
        function.check_dtypes(list(map(self.dtype, arrays)))
        own = function.with_sizes([array.shape for array in arrays], function.own(numbers))
        results: Sequence[Any] = _call.bind(*_varying_alike(arrays), function=function, numbers=_freeze(own))
        return results

    def zeros(self, declared: Declared, sizes: Numbers) -> Any:
        return jnp.zeros(declared.extents(sizes), declared.dtype)

    def is_array(self, value: Any) -> bool:
        return isinstance(value, jax.Array)

    def dtype(self, array: Any) -> str:
        return str(array.dtype.name)

    def converted(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype)

    def as_declared(self, value: Any, declared: Declared) -> Any:
        return jax.lax.complex(*value) if type(value) is tuple else value


_RUNNER = _Runner()


def _launch(*arrays: Any, function: Function, numbers: Frozen) -> list[Any]:
    return launch_function(function, arrays, _thaw(numbers))


def _device_count(context: Any) -> int:
    """Within `shard_map`, each device has arrays of its own."""
    mesh = context.avals_in[0].sharding.mesh
    if mesh.manual_axes and (
        left := [name for name in mesh.axis_names if name not in mesh.manual_axes and mesh.shape[name] > 1]
    ):
        raise ArgumentError(
            f"a plan in shard_map needs all of the mesh's axes to be manual, and {left[0]!r} is not"
        )
    return getattr(context.module_context.axis_context, "num_devices", 1)


def _lower_call(context: Any, *arrays: Any, function: Function, numbers: Frozen) -> Any:
    run: Callable[..., Any] = functools.partial(_launch, function=function, numbers=numbers)
    if (devices := _device_count(context)) > 1:
        mesh = tuple(size for size in context.avals_in[0].sharding.mesh.axis_sizes if size > 1)
        run = partitioned(function, _thaw(numbers), mesh or (devices,))
    return mlir.lower_fun(lambda *own: run(*own), multiple_results=True)(context, *arrays)


def _call_types(first: Any, *_: Any, function: Function, numbers: Frozen) -> Any:
    return [
        _type_like(first, declared.extents(_thaw(numbers)), declared.dtype) for declared in function.outputs
    ]


def _axes_first(arrays: Sequence[Any], axes: Sequence[int | None]) -> list[Any]:
    return [
        array if axis is None else jnp.moveaxis(array, axis, 0)
        for array, axis in zip(arrays, axes, strict=True)
    ]


def _batch_call(given: Sequence[Any], axes: Sequence[int | None], function: Function, numbers: Frozen) -> Any:
    arrays = _axes_first(given, axes)
    mapped = tuple(k for k, axis in enumerate(axes) if axis is not None)
    if batched := function.batched(mapped):
        named = {declared.name: array for declared, array in zip(function.arrays, arrays, strict=True)}
        results = _RUNNER.run(batched, [named[declared.name] for declared in batched.arrays], _thaw(numbers))
    else:

        def run_entry(entries: dict[int, Any]) -> Any:
            return _RUNNER.run(
                function, [entries.get(k, array) for k, array in enumerate(arrays)], _thaw(numbers)
            )

        results = jax.lax.map(run_entry, {k: arrays[k] for k in mapped})
    return results, [0] * len(results)


def _differentiate_call(
    arrays: Sequence[Any], tangents: Sequence[Any], function: Function, numbers: Frozen
) -> Any:
    of = tuple(
        k
        for k, declared in enumerate(function.arrays)
        if declared.has_gradient and type(tangents[k]) is not ad.Zero
    )
    results = _call.bind(*arrays, function=function, numbers=numbers)
    found = iter(
        _tangent.bind(*arrays, *[tangents[k] for k in of], call=_Linearised(function, numbers, of))
        if of
        else ()
    )
    return results, [
        next(found) if of and declared.has_gradient else ad.Zero(jax.typeof(result).to_tangent_aval())
        for declared, result in zip(function.outputs, results, strict=True)
    ]


def _transpose_call(seeds: Sequence[Any], *arrays: Any, function: Function, numbers: Frozen) -> Any:
    """JAX's linear solvers ask for this."""
    of = [k for k, array in enumerate(arrays) if ad.is_undefined_primal(array)]
    if needed := function.needed_for_gradients(of).intersection(of):
        raise ArgumentError(
            f"the plan is not linear in {function.arrays[min(needed)].name}, so it has no transpose"
        )
    given = {
        k: seed
        for k, seed in enumerate(seeds)
        if type(seed) is not ad.Zero and function.outputs[k].has_gradient
    }
    results = function.pull_back(_RUNNER, arrays, _thaw(numbers), given, of, conjugates=True)
    return list(map(results.get, range(len(arrays))))


@dataclass(frozen=True)
class _Linearised:
    """The primitive takes all of a function's arrays, and then the tangents of some."""

    function: Function
    numbers: Frozen
    of: tuple[int, ...]
    # For each `vmap` around it, innermost first, the axes of the arrays. Tangents are mapped along axis 0.
    mapped: tuple[tuple[int | None, ...], ...] = ()

    def _over_entries(self, linear: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        for axes in self.mapped:
            linear = jax.vmap(linear, (list(axes), 0))
        count = len(self.function.arrays)
        return linear(list(arguments[:count]), arguments[count:])

    def tangents(self, *arguments: Any) -> Any:
        def push(arrays: Any, tangents: Any) -> Any:
            given = dict(zip(self.of, tangents, strict=True))
            return list(self.function.push_forward(_RUNNER, arrays, _thaw(self.numbers), given).values())

        return self._over_entries(push, arguments)

    def transposed(self, seeds: Sequence[Any], *arguments: Any) -> Any:
        inexact = [k for k, declared in enumerate(self.function.outputs) if declared.has_gradient]
        given = {k: seed for k, seed in zip(inexact, seeds, strict=True) if type(seed) is not ad.Zero}
        count = len(self.function.arrays)
        of = [
            k
            for k, tangent in zip(self.of, arguments[count:], strict=True)
            if ad.is_undefined_primal(tangent)
        ]

        def pull(arrays: Any, seeds: Any) -> Any:
            by_output = dict(zip(given, seeds, strict=True))
            return self.function.pull_back(
                _RUNNER, arrays, _thaw(self.numbers), by_output, of, conjugates=True
            )

        results = self._over_entries(pull, [*arguments[:count], *given.values()]) if given else {}
        return [None] * count + [results.get(k) for k in self.of]


def _tangent_types(*arguments: Any, call: _Linearised) -> Any:
    entries = arguments[-1].shape[: len(call.mapped)]
    return [
        _type_like(arguments[0], (*entries, *declared.extents(_thaw(call.numbers))), declared.dtype)
        for declared in call.function.outputs
        if declared.has_gradient
    ]


def _batch_tangent(arguments: Sequence[Any], axes: Sequence[int | None], call: _Linearised) -> Any:
    entries = next(array.shape[axis] for array, axis in zip(arguments, axes, strict=True) if axis is not None)
    count = len(call.function.arrays)
    moved = _axes_first(arguments, axes)
    for k in range(count, len(moved)):
        if axes[k] is None:
            moved[k] = jnp.broadcast_to(moved[k], (entries, *moved[k].shape))
    own = tuple(None if axis is None else 0 for axis in axes[:count])
    results = _tangent.bind(*moved, call=replace(call, mapped=(*call.mapped, own)))
    return results, [0] * len(results)


def _differentiate_tangent(arguments: Sequence[Any], tangents: Sequence[Any], call: _Linearised) -> Any:
    moving = [k for k, tangent in enumerate(tangents) if type(tangent) is not ad.Zero]

    def of_moving(*values: Any) -> Any:
        given = dict(zip(moving, values, strict=True))
        return call.tangents(*[given.get(k, argument) for k, argument in enumerate(arguments)])

    _, results = jax.jvp(of_moving, [arguments[k] for k in moving], [tangents[k] for k in moving])
    return _tangent.bind(*arguments, call=call), results


def _primitive(name: str, evaluate: Any, types: Any, batch: Any, differentiate: Any, transpose: Any) -> Any:
    primitive = Primitive(name)
    primitive.multiple_results = True
    primitive.def_impl(evaluate)
    primitive.def_abstract_eval(types)
    mlir.register_lowering(primitive, mlir.lower_fun(evaluate, multiple_results=True))
    batching.primitive_batchers[primitive] = batch
    ad.primitive_jvps[primitive] = differentiate
    ad.primitive_transposes[primitive] = transpose
    return primitive


_call = _primitive("heddle_call", _launch, _call_types, _batch_call, _differentiate_call, _transpose_call)
_tangent = _primitive(
    "heddle_tangent",
    lambda *arguments, call: call.tangents(*arguments),
    _tangent_types,
    _batch_tangent,
    _differentiate_tangent,
    lambda seeds, *arguments, call: call.transposed(seeds, *arguments),
)


mlir.register_lowering(_call, _lower_call)

# Planes and overwriting save trips. This primitive keeps them on one device, and gives them up for several, a
# derivative or `vmap`. Its two parameters are functions of the same list of arrays.
_either = _primitive(
    "heddle_either",
    lambda *arrays, planned, pure: planned(*arrays),
    lambda *arrays, planned, pure: [
        _type_like(arrays[0], own.shape, own.dtype) for own in jax.eval_shape(planned, *arrays)
    ],
    lambda arrays, axes, planned, pure: (found := jax.vmap(pure, axes)(*arrays), [0] * len(found)),
    lambda arrays, tangents, planned, pure: jax.jvp(pure, arrays, tuple(map(ad.instantiate_zeros, tangents))),
    None,
)


def _lower_either(context: Any, *arrays: Any, planned: Any, pure: Any) -> Any:
    return mlir.lower_fun(pure if _device_count(context) > 1 else planned, multiple_results=True)(
        context, *arrays
    )


mlir.register_lowering(_either, _lower_either)
# The partitioner is given the devices only if some primitive asks for them.
prim_requires_devices_during_lowering.update([_call, _tangent, _either])


def _trace(plan: Plan, x: Any, arrays: dict[str, Any], frozen: Frozen) -> Any:
    numbers = _thaw(frozen)
    plan._drop_fixed_sizes(numbers)

    def as_function(x: Any, arrays: dict[str, Any]) -> Any:
        function, given, own = bind(plan, x, arrays | numbers, _RUNNER)

        def run(*given: Any) -> Sequence[Any]:
            return list(_RUNNER.run(function, given, own))

        shardings = explicit_shardings(function, given, own)
        return as_result(
            plan, (jax.sharding.auto_axes(run, out_sharding=shardings) if shardings else run)(*given)
        )

    def as_planned(x: Any, arrays: dict[str, Any]) -> Any:
        return launch(plan._native, x, arrays, numbers)

    leaves, tree = jax.tree.flatten((x, arrays))
    has_traced_scalars = bool(arrays.keys() - plan._operands.keys())
    if has_traced_scalars or any(jax.typeof(leaf).sharding.mesh.explicit_axes for leaf in leaves):
        return as_function(x, arrays)
    result = jax.eval_shape(as_planned, x, arrays)  # The plan knows best what is wrong with a call.
    if function_of(plan).plan is plan:
        return as_function(x, arrays)

    def flattened(run: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *own: jax.tree.leaves(run(*jax.tree.unflatten(tree, own)))

    return jax.tree.unflatten(
        jax.tree.structure(result),
        _either.bind(*_varying_alike(leaves), planned=flattened(as_planned), pure=flattened(as_function)),
    )


def caller(plan: Plan) -> Callable[[Any, dict[str, Any]], Any]:
    """Returns a function of the input and the named values."""
    if plan._native.in_place:
        raise ArgumentError("JAX's arrays are immutable, so a plan cannot run in place on them")
    compiled = jax.jit(functools.partial(_trace, plan), static_argnums=2)
    operands, scalars = plan._operands, plan._scalars

    def call(x: Any, values: dict[str, Any]) -> Any:
        if not values:
            return compiled(x, values, ())
        arrays = {
            name: value
            for name, value in values.items()
            if name in operands or (name in scalars and isinstance(value, jax.Array))
        }
        numbers = {name: value for name, value in values.items() if name not in arrays}
        for name, value in numbers.items():
            if not isinstance(value, Number):
                raise ArgumentError(f"'{name}' is no operand or scalar, so it must be a plain number")
        return compiled(x, arrays, _freeze(numbers))

    return call
