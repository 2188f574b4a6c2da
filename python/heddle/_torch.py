"""Calls that PyTorch must see, which go through the operator `heddle::run`.

The operator names its plan by a key that holds the whole spec, so a saved graph runs in another process.
"""

import operator
from collections.abc import Mapping, Sequence
from numbers import Integral, Number
from typing import Any

import torch

from ._apply import apply, plan_for
from ._errors import ArgumentError, SpecError
from ._frameworks import framework_of
from ._function import Function, Numbers, Slot, as_result, bind, function_of
from ._fuse import fused_by_number
from ._options import Backend
from ._plan import Plan, in_order, plan_of

_SYMBOLIC = {
    "floor_div": lambda a, b: a // b if b != 0 else 0,
    "floor_mod": operator.mod,
    "min": torch.sym_min,
    "max": torch.sym_max,
}

_library = torch.library.Library("heddle", "DEF")
# `reals` has two parts for each scalar that is no integer. `integers` has the other scalars, and then the
# sizes that no array shows.
_library.define(
    "run(str plan, Tensor[] arrays, float[] reals, SymInt[] integers) -> Tensor[]",
    tags=[torch.Tag.pt2_compliant_tag],
)
_operator = torch.ops.heddle.run.default


def _dtype(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _integer_names(function: Function) -> list[str]:
    return [slot.name for slot in function.scalars if not slot.has_gradient] + function.loose_sizes


def _pack(function: Function, numbers: Numbers) -> tuple[list[float], list[Any]]:
    reals = []
    for slot in function.scalars:
        if slot.has_gradient:
            number = numbers[slot.name]
            is_plain: bool = isinstance(number, Number)
            if not is_plain and not isinstance(number, torch.SymInt | torch.SymFloat):
                raise ArgumentError(f"scalar '{slot.name}' must be a number")
            number = complex(number if is_plain else float(number))
            reals += [number.real, number.imag]
    for name in _integer_names(function):
        if not isinstance(numbers[name], Integral | torch.SymInt):
            raise ArgumentError(f"'{name}' must be an integer")
    return reals, [numbers[name] for name in _integer_names(function)]


def _unpack(key: str, reals: Sequence[float], integers: Sequence[Any]) -> tuple[Function, dict[str, Any]]:
    function = function_of(plan_of(key))
    names = [slot.name for slot in function.scalars if slot.has_gradient]
    numbers = dict(zip(names, map(complex, reals[::2], reals[1::2]), strict=True))
    return function, numbers | dict(zip(_integer_names(function), integers, strict=True))


def _with_sizes(function: Function, arrays: Sequence[Any], numbers: Numbers) -> Numbers:
    return function.with_sizes([array.shape for array in arrays], numbers, _SYMBOLIC)


class _Runner:
    def __init__(self, device: Any) -> None:
        self._device = device

    def run(self, function: Function, arrays: Sequence[Any], numbers: Numbers) -> Sequence[Any]:
        # The transforms of `torch.func` must meet an autograd function before the dispatcher does.
        run = _differentiable if torch._C._are_functorch_transforms_active() else _operator
        results: Sequence[Any] = run(function.plan._key, list(arrays), *_pack(function, numbers))
        return results

    def zeros(self, slot: Slot, sizes: Numbers) -> Any:
        return torch.zeros(
            slot.extents(sizes, _SYMBOLIC), dtype=getattr(torch, slot.dtype), device=self._device
        )

    def is_array(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def dtype(self, array: Any) -> str:
        return _dtype(array)

    def as_slot(self, value: Any, slot: Slot) -> Any:
        array = torch.complex(*value) if type(value) is tuple else value
        if not isinstance(array, torch.Tensor):
            raise ArgumentError(f"{slot.name} is a {type(array).__name__}, and input is a Tensor")
        if array.dim() == 0:  # As for PyTorch's own operators, it may lie on the host.
            array = array.to(self._device)
        if (
            torch.is_autocast_enabled(self._device.type)
            and array.is_floating_point()
            and "float" in slot.dtype
        ):
            array = array.to(getattr(torch, slot.dtype))
        return array


def _launch(key: str, arrays: list[Any], reals: list[float], integers: list[int]) -> list[Any]:
    function, values = _unpack(key, reals, integers)
    plan = function.plan
    if function.sizes:  # Strides of their own would compile anew for each size.
        arrays = [array.contiguous() for array in arrays]
    strides = tuple(None if array.is_contiguous() else array.stride() for array in arrays)
    if any(strides):
        plan = function.with_strides(strides)
    values |= {slot.name: array for slot, array in zip(function.arrays[1:], arrays[1:], strict=True)}
    with torch.no_grad():
        return _listed(plan._launch(framework_of(arrays[0], "input"), arrays[0], arrays[0], None, values))


def _infer(key: str, arrays: list[Any], reals: list[float], integers: list[Any]) -> list[Any]:
    function, numbers = _unpack(key, reals, integers)
    for slot, array in zip(function.arrays, arrays, strict=True):
        if _dtype(array) != slot.dtype:
            raise ArgumentError(f"{slot.name} has dtype {_dtype(array)}, where the spec has {slot.dtype}")
    sizes = _with_sizes(function, arrays, numbers)
    if all(type(sizes[name]) is int for name in function.sizes):
        function.plan._native.check_sizes({name: sizes[name] for name in function.sizes})
    return [
        arrays[0].new_empty(slot.extents(sizes, _SYMBOLIC), dtype=getattr(torch, slot.dtype))
        for slot in function.outputs
    ]


def _batch(info: Any, axes: Any, key: str, arrays: list[Any], reals: list[float], integers: list[Any]) -> Any:
    function, numbers = _unpack(key, reals, integers)
    mapped = tuple(k for k, axis in enumerate(axes[1]) if axis is not None)
    arrays = [
        array if axis is None else array.movedim(axis, 0) for array, axis in zip(arrays, axes[1], strict=True)
    ]
    if batched := function.batched(mapped):
        named = {slot.name: array for slot, array in zip(function.arrays, arrays, strict=True)}
        results = _operator(
            batched.plan._key, [named[slot.name] for slot in batched.arrays], *_pack(batched, numbers)
        )
    else:
        entries = [
            _operator(
                key,
                [array[entry] if k in mapped else array for k, array in enumerate(arrays)],
                reals,
                integers,
            )
            for entry in range(info.batch_size)
        ]
        results = [torch.stack(parts) for parts in zip(*entries, strict=True)]
    return results, [0] * len(results)


def _has_tangents() -> bool:
    return bool(torch.autograd.forward_ad._current_level >= 0)


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(call: tuple[str, Any, Any], *arrays: Any) -> Any:
        key, reals, integers = call
        with torch._C._AutoDispatchBelowAutograd():
            return tuple(_operator(key, list(arrays), reals, integers))

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        call, *arrays = inputs
        context.function, numbers = _unpack(*call)
        context.numbers = _with_sizes(context.function, arrays, numbers)
        context.runner = _Runner(arrays[0].device)
        context.set_materialize_grads(False)
        # Only what the gradient reads is kept, which for a linear spec is nothing.
        context.of = [k for k, is_wanted in enumerate(context.needs_input_grad[1:]) if is_wanted]
        needed = context.function.needed_for_gradients(context.of)
        kept = [array if _has_tangents() or k in needed else None for k, array in enumerate(arrays)]
        context.save_for_backward(*kept)
        context.save_for_forward(*kept)

    @staticmethod
    def backward(context: Any, *seeds: Any) -> Any:
        arrays = context.saved_tensors
        given = {
            k: seed
            for k, seed in enumerate(seeds)
            if seed is not None and context.function.outputs[k].has_gradient
        }
        results = context.function.pull_back(context.runner, arrays, context.numbers, given, context.of)
        return None, *map(results.get, range(len(arrays)))

    @staticmethod
    def jvp(context: Any, _: None, *tangents: Any) -> Any:
        function = context.function
        given = {
            k: tangent
            for k, tangent in enumerate(tangents)
            if tangent is not None and function.arrays[k].has_gradient
        }
        results = function.push_forward(context.runner, context.saved_tensors, context.numbers, given)
        return tuple(map(results.get, range(len(function.outputs))))


class _Call(tuple[str, Any, Any]):
    """No tuple to `torch.func`, which would look into one for arrays."""


def _differentiable(key: str, arrays: list[Any], reals: list[float], integers: list[Any]) -> list[Any]:
    needs_gradient = torch.is_grad_enabled() and any(array.requires_grad for array in arrays)
    if not (needs_gradient or _has_tangents() or torch._C._are_functorch_transforms_active()):
        return list(_Differentiable.forward((key, reals, integers), *arrays))
    return list(_Differentiable.apply(_Call((key, reals, integers)), *arrays))


_library.impl("run", _launch, "CompositeExplicitAutograd")
_library.impl("run", _differentiable, "Autograd")
torch.library.register_fake(_operator, _infer, lib=_library)
torch.library.register_vmap(_operator, _batch, lib=_library)


def call(plan: Plan, x: Any, out: Any, values: Mapping[str, Any]) -> Any:
    runner = _Runner((x[0] if type(x) is tuple else x).device)
    function, arrays, numbers = bind(plan, x, values, runner)
    if any(name in function.sizes and name not in function.loose_sizes for name in numbers):
        _with_sizes(function, arrays, numbers)  # The operator would not hear of them.
    if plan._overwrites and torch.is_grad_enabled():
        _check_overwrites(
            plan,
            [slot.name for slot, array in zip(function.arrays, arrays, strict=True) if array.requires_grad],
        )
    result = as_result(plan, runner.run(function, arrays, numbers))

    targets = [out] if plan._names is None else in_order(plan._names, out)
    for k, name in plan._overwrites:
        if targets[k] is None:
            targets[k] = x if name == "input" else values.get(name)
    if plan._names is None:
        return _written(result, targets[0], "output")
    return {
        name: _written(result[name], target, name) for name, target in zip(plan._names, targets, strict=True)
    }


def _check_overwrites(plan: Plan, of: list[str]) -> None:
    """Refuses now, by name, what autograd would refuse in the backward pass by a version number."""
    key = tuple(of)
    if (
        of
        and key not in plan._checked_gradients
        and any(slot.has_gradient for slot in function_of(plan).outputs)
    ):
        plan._native.gradient(of, [], False)
        plan._checked_gradients.add(key)


def _written(result: Any, target: Any, role: str) -> Any:
    if target is None:
        return result
    for new, old in zip(
        *(part if type(part) is tuple else (part,) for part in (result, target)), strict=True
    ):
        if not isinstance(old, torch.Tensor) or (old.shape, old.dtype, old.device) != (
            new.shape,
            new.dtype,
            new.device,
        ):
            raise ArgumentError(
                f"{role} must be a tensor of shape {list(new.shape)} and {_dtype(new)}, on {new.device}"
            )
        old.copy_(new)
    return target


def _plan_with_named_extents(x: Any, ops: Any, out: Any, values: Mapping[str, Any], backend: Backend) -> Plan:
    """Leaves to the launch each symbolic extent that the ops allow, so that a new batch compiles nothing."""
    tensors = [x, *values.values(), *(out.values() if isinstance(out, Mapping) else [out])]
    symbols = [
        extent
        for tensor in tensors
        if isinstance(tensor, torch.Tensor)
        for extent in tensor.shape
        if isinstance(extent, torch.SymInt)
    ]
    hints = {str(symbol): symbol.node.hint for symbol in symbols}
    numbers = {
        name: 0.0 if isinstance(value, torch.SymFloat) else 0 if isinstance(value, torch.SymInt) else value
        for name, value in values.items()
    }

    def plan_with(names: dict[str, str]) -> Plan:
        def describe(array: Any, role: str) -> dict[str, Any]:
            if not isinstance(array, torch.Tensor):
                raise ArgumentError(f"{role} is a {type(array).__name__}, and input is a Tensor")
            shape = [
                names.get(str(extent), hints[str(extent)])
                if isinstance(extent, torch.SymInt)
                else int(extent)
                for extent in array.shape
            ]
            return {"shape": shape, "dtype": _dtype(array)}

        return plan_for(x, ops, out, numbers, backend, describe)

    names: dict[str, str] = {}
    plan = plan_with(names)
    # Equal extents may have to stay equal, or else be so by chance.
    groups = [[symbol] for symbol in hints] + [
        [symbol for symbol in hints if hints[symbol] == hint] for hint in dict.fromkeys(hints.values())
    ]
    for number, group in enumerate(groups):
        more = dict.fromkeys(group, f"extent_{number}") | names
        try:
            plan, names = plan_with(more) if more != names else plan, more
        except SpecError:
            continue
    return plan  # The operator compares the other extents with their numbers, and so has them guarded.


def call_ops(x: Any, ops: Any, out: Any, values: Mapping[str, Any], backend: Backend) -> Any:
    return call(_plan_with_named_extents(x, ops, out, values, backend), x, out, values)


def _listed(result: Any) -> list[Any]:
    return list(result.values()) if isinstance(result, dict) else [result]


# Dynamo puts these into its graph unread, where they cannot return a dict. The compiler then runs them,
# and records the operator.


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_unread(key: str, x: Any, out: Any, values: Mapping[str, Any]) -> list[Any]:
    return _listed(plan_of(key)(x, values, out=out))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _apply_unread(x: Any, ops: Any, out: Any, values: Mapping[str, Any], backend: Backend) -> list[Any]:
    return _listed(apply(x, ops, values, out=out, backend=backend))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def fused_in_graph(number: int, arguments: Any, keywords: Any) -> Any:
    def fixed(value: Any) -> Any:
        return (
            int(value)
            if isinstance(value, torch.SymInt)
            else float(value)
            if isinstance(value, torch.SymFloat)
            else value
        )

    return fused_by_number(int(number))(
        *map(fixed, arguments), **{name: fixed(value) for name, value in keywords.items()}
    )


def call_in_graph(plan: Plan, x: Any, out: Any, values: Mapping[str, Any]) -> Any:
    results = _call_unread(plan._key, x, out, values)
    return results[0] if plan._names is None else dict(zip(plan._names, results, strict=True))


def apply_in_graph(x: Any, ops: Any, out: Any, values: Mapping[str, Any], backend: Backend) -> Any:
    results = _apply_unread(x, ops, out, values, backend)
    outputs = ops.get("outputs") if isinstance(ops, Mapping) else None
    return results[0] if outputs is None else dict(zip(sorted(outputs), results, strict=True))
