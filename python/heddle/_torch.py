"""Calls that PyTorch must see, which go through its operator."""

from collections.abc import Mapping
from typing import Any

import torch

from ._apply import plan_for
from ._binding import as_result, bind, outputs_in
from ._errors import ArgumentError, SpecError
from ._frameworks import is_dtensor
from ._function import function_of
from ._fuse import fused_by_number
from ._options import Backend
from ._plan import Plan, plan_of, targets_in
from ._torch_operator import Runner, dtype_of, with_sizes


def call(plan: Plan, x: Any, out: Any, values: Mapping[str, Any]) -> Any:
    runner = Runner((x[0] if type(x) is tuple else x).device)
    function, arrays, numbers = bind(plan, x, values, runner)
    if any(name in function.sizes and name not in function.loose_sizes for name in numbers):
        with_sizes(function, arrays, numbers)  # The operator would not hear of them.
    targets = [out] if plan._names is None else targets_in(plan._names, out)
    for k, name in plan._overwrites:
        if targets[k] is None:
            targets[k] = x if name == "input" else values.get(name)

    trained = [
        declared.name for declared, array in zip(function.arrays, arrays, strict=True) if array.requires_grad
    ]
    if trained and torch.is_grad_enabled():
        if plan._overwrites:
            _check_overwrites(plan, trained)
        # What autograd keeps must not change under it.
        arrays = [array.clone() if any(array is target for target in targets) else array for array in arrays]
    if any(map(is_dtensor, arrays)):
        from ._torch_sharding import run_sharded

        results = run_sharded(runner, function, arrays, numbers)
    else:
        results = list(runner.run(function, arrays, numbers))
    result = as_result(plan, results)
    if plan._names is None:
        return _written(result, targets[0], "output")
    return {
        name: _written(result[name], target, name) for name, target in zip(plan._names, targets, strict=True)
    }


def _check_overwrites(plan: Plan, of: list[str]) -> None:
    """Refuses a gradient that needs an array which the spec overwrites."""
    if tuple(of) not in plan._checked_gradients and any(
        declared.has_gradient for declared in function_of(plan).outputs
    ):
        plan._native.gradient(of, [], False)
        plan._checked_gradients.add(tuple(of))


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
                f"{role} must be a tensor of shape {list(new.shape)} and {dtype_of(new)}, on {new.device}"
            )
        placements = [getattr(array, "placements", "a plain tensor") for array in (new, old)]
        if placements[0] != placements[1]:  # PyTorch might gather the result to copy it.
            raise ArgumentError(f"the result is {placements[0]}, so {role} cannot be {placements[1]}")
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
            return {"shape": shape, "dtype": dtype_of(array)}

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


# Dynamo puts these into its graph unread, where they cannot return a dict. The compiler then runs them,
# and records the operator.


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_unread(key: str, x: Any, out: Any, values: Mapping[str, Any]) -> list[Any]:
    return outputs_in(call(plan_of(key), x, out, values))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _apply_unread(x: Any, ops: Any, out: Any, values: Mapping[str, Any], backend: Backend) -> list[Any]:
    return outputs_in(call_ops(x, ops, out, values, backend))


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

    return fused_by_number(int(number))._run(
        tuple(map(fixed, arguments)),
        {name: fixed(value) for name, value in keywords.items()},
        call,
    )


def call_in_graph(plan: Plan, x: Any, out: Any, values: Mapping[str, Any]) -> Any:
    results = _call_unread(plan._key, x, out, values)
    return results[0] if plan._names is None else dict(zip(plan._names, results, strict=True))


def apply_in_graph(x: Any, ops: Any, out: Any, values: Mapping[str, Any], backend: Backend) -> Any:
    results = _apply_unread(x, ops, out, values, backend)
    outputs = ops.get("outputs") if isinstance(ops, Mapping) else None
    return results[0] if outputs is None else dict(zip(sorted(outputs), results, strict=True))
