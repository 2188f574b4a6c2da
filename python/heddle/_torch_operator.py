"""PyTorch's operator `heddle::run`, with its shapes, derivatives and batching.

It names its plan by a key that holds the whole spec, so a saved graph runs in another process.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Number
from typing import Any

import torch

from ._binding import outputs_in
from ._errors import ArgumentError
from ._frameworks import framework_of
from ._function import Declared, Function, Numbers, function_of
from ._plan import plan_of
from ._sizes import PLAIN

_SYMBOLIC = {**PLAIN, "min": torch.sym_min, "max": torch.sym_max}

_library = torch.library.Library("heddle", "DEF")
# `reals` has two parts for each scalar that is no integer. `integers` has the other scalars, and then the
# sizes that no array shows.
_library.define(
    "run(str plan, Tensor[] arrays, float[] reals, SymInt[] integers) -> Tensor[]",
    tags=[torch.Tag.pt2_compliant_tag],
)
_operator = torch.ops.heddle.run.default


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _integer_names(function: Function) -> list[str]:
    return [
        declared.name for declared in function.scalars if not declared.has_gradient
    ] + function.loose_sizes


def _pack(function: Function, numbers: Numbers) -> tuple[list[float], list[Any]]:
    reals = []
    for declared in function.scalars:
        if declared.has_gradient:
            number = numbers[declared.name]
            is_plain: bool = isinstance(number, Number)
            if not is_plain and not isinstance(number, torch.SymInt | torch.SymFloat):
                raise ArgumentError(f"scalar '{declared.name}' must be a number")
            number = complex(number if is_plain else float(number))
            reals += [number.real, number.imag]
    for name in _integer_names(function):
        if not isinstance(numbers[name], Integral | torch.SymInt):
            raise ArgumentError(f"'{name}' must be an integer")
    return reals, [numbers[name] for name in _integer_names(function)]


def unpack(key: str, reals: Sequence[float], integers: Sequence[Any]) -> tuple[Function, dict[str, Any]]:
    function = function_of(plan_of(key))
    names = [declared.name for declared in function.scalars if declared.has_gradient]
    numbers = dict(zip(names, map(complex, reals[::2], reals[1::2]), strict=True))
    return function, numbers | dict(zip(_integer_names(function), integers, strict=True))


def with_sizes(function: Function, arrays: Sequence[Any], numbers: Numbers) -> Numbers:
    return function.with_sizes([array.shape for array in arrays], numbers, _SYMBOLIC)


class Runner:
    def __init__(self, device: Any) -> None:
        self._device = device

    def run(self, function: Function, arrays: Sequence[Any], numbers: Numbers) -> Sequence[Any]:
        # The derivatives of `torch.func` must meet an autograd function before the dispatcher does.
        levels = torch._C._functorch.get_interpreter_stack() or []
        run = _differentiable if any(level.key().name in ("Grad", "Jvp") for level in levels) else _operator
        results: Sequence[Any] = run(function.plan._key, list(arrays), *_pack(function, numbers))
        return results

    def zeros(self, declared: Declared, sizes: Numbers) -> Any:
        return torch.zeros(
            declared.extents(sizes, _SYMBOLIC), dtype=getattr(torch, declared.dtype), device=self._device
        )

    def is_array(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def dtype(self, array: Any) -> str:
        return dtype_of(array)

    def converted(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(torch, dtype))

    def as_declared(self, value: Any, declared: Declared) -> Any:
        array = torch.complex(*value) if type(value) is tuple else value
        if not isinstance(array, torch.Tensor):
            raise ArgumentError(f"{declared.name} is a {type(array).__name__}, and input is a Tensor")
        if array.dim() == 0:  # As for PyTorch's own operators, it may lie on the host.
            array = array.to(self._device)
        kind = self._device.type
        is_autocast = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
        if is_autocast and array.is_floating_point() and "float" in declared.dtype:
            array = array.to(getattr(torch, declared.dtype))
        return array


def _launch(key: str, arrays: list[Any], reals: list[float], integers: list[int]) -> list[Any]:
    function, values = unpack(key, reals, integers)
    plan = function.plan
    if function.sizes:  # Strides of their own would compile anew for each size.
        arrays = [array.contiguous() for array in arrays]
    strides = tuple(None if array.is_contiguous() else array.stride() for array in arrays)
    if any(strides):
        plan = function.with_strides(strides)
    values |= {declared.name: array for declared, array in zip(function.arrays[1:], arrays[1:], strict=True)}
    with torch.no_grad():
        return outputs_in(plan._launch(framework_of(arrays[0], "input"), arrays[0], arrays[0], None, values))


def checked_sizes(function: Function, arrays: Sequence[Any], numbers: Numbers) -> Numbers:
    """As `with_sizes`, but it also refuses the dtypes and the sizes that a launch would."""
    function.check_dtypes(list(map(dtype_of, arrays)))
    sizes = with_sizes(function, arrays, numbers)
    if all(type(sizes[name]) is int for name in function.sizes):
        function.plan._native.check_sizes({name: sizes[name] for name in function.sizes})
    return sizes


def empty_outputs(function: Function, sizes: Numbers, like: Any) -> list[Any]:
    return [
        like.new_empty(declared.extents(sizes, _SYMBOLIC), dtype=getattr(torch, declared.dtype))
        for declared in function.outputs
    ]


def _infer(key: str, arrays: list[Any], reals: list[float], integers: list[Any]) -> list[Any]:
    function, numbers = unpack(key, reals, integers)
    return empty_outputs(function, checked_sizes(function, arrays, numbers), arrays[0])


def _batch(info: Any, axes: Any, key: str, arrays: list[Any], reals: list[float], integers: list[Any]) -> Any:
    function, numbers = unpack(key, reals, integers)
    mapped = tuple(k for k, axis in enumerate(axes[1]) if axis is not None)
    arrays = [
        array if axis is None else array.movedim(axis, 0) for array, axis in zip(arrays, axes[1], strict=True)
    ]
    if batched := function.batched(mapped):
        named = {declared.name: array for declared, array in zip(function.arrays, arrays, strict=True)}
        results = _operator(
            batched.plan._key, [named[declared.name] for declared in batched.arrays], *_pack(batched, numbers)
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


@dataclass
class _Call:
    """All of a call but its arrays, and PyTorch's state, which the autograd function no longer sees."""

    key: str
    reals: list[float]
    integers: list[Any]
    records_gradients: bool
    is_transformed: bool


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(call: _Call, *arrays: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return tuple(_operator(call.key, list(arrays), call.reals, call.integers))

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        call, *arrays = inputs
        context.function, numbers = unpack(call.key, call.reals, call.integers)
        context.numbers = with_sizes(context.function, arrays, numbers)
        context.runner = Runner(arrays[0].device)
        context.set_materialize_grads(False)
        # Only what the gradient reads is kept, which for a linear spec is nothing.
        wanted = [k for k, is_wanted in enumerate(context.needs_input_grad[1:]) if is_wanted]
        context.of = wanted if call.records_gradients else []
        needed = context.function.needed_for_gradients(context.of)
        # `torch.func` must be given the same for both directions.
        context.save_for_backward(
            *[array if k in needed or call.is_transformed else None for k, array in enumerate(arrays)]
        )
        context.save_for_forward(*arrays)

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


def _has_no_derivative(array: Any) -> bool:
    """A compiled graph may give an array a tangent without telling Python, so only the array can say."""
    return (
        type(array) is torch.Tensor
        and not (array.requires_grad and torch.is_grad_enabled())
        and torch.autograd.forward_ad.unpack_dual(array, level=0).tangent is None
    )


def _differentiable(key: str, arrays: list[Any], reals: list[float], integers: list[Any]) -> list[Any]:
    # The autograd function takes the host longer than all the rest of a call.
    is_transformed = torch._C._are_functorch_transforms_active()
    is_watched = is_transformed or framework_of(arrays[0], "input").is_recording()
    if not is_watched and all(map(_has_no_derivative, arrays)):
        with torch._C._AutoDispatchBelowAutograd():
            return list(_operator(key, arrays, reals, integers))
    call = _Call(key, reals, integers, torch.is_grad_enabled(), is_transformed)
    return list(_Differentiable.apply(call, *arrays))


_library.impl("run", _launch, "CompositeExplicitAutograd")
_library.impl("run", _differentiable, "Autograd")
torch.library.register_fake(_operator, _infer, lib=_library)
torch.library.register_vmap(_operator, _batch, lib=_library)
