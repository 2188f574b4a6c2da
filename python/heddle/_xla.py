"""Launches a plan from JAX, as an XLA custom call on JAX's stream."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy

from . import _native
from ._binding import outputs_in
from ._errors import ArgumentError
from ._function import Function, Numbers

_TARGET = "heddle"
jax.ffi.register_ffi_target(_TARGET, _native.xla_gpu_handler, platform="CUDA")
jax.ffi.register_ffi_target(_TARGET, _native.xla_host_handler, platform="cpu")


def _outline(array: Any) -> object:
    if type(array) is tuple:
        return tuple(map(_outline, array))
    return _native.Outline(array.shape, array.dtype.name)


def launch(plans: _native.Plans, x: Any, operands: dict[str, Any], numbers: Mapping[str, Any]) -> Any:
    for _, dtype, _, _ in plans.outputs:
        if jax.dtypes.canonicalize_dtype(dtype).name != dtype:
            raise ArgumentError(f"the result is {dtype}, for which JAX needs jax_enable_x64")
    values = {name: _outline(array) for name, array in operands.items()} | dict(numbers)
    device = jax.local_devices()[0].local_hardware_id or 0
    shapes, workspace_bytes, words = plans.trace(_outline(x), values, device)

    arrays: list[Any] = []
    places: dict[str, int] = {}
    required = {name: operands[name] for name, is_required in plans.operands.items() if is_required}
    for name, array in ({"input": x} | required).items():
        places[name] = len(arrays)
        arrays += jax.tree.leaves(array)

    results: list[jax.ShapeDtypeStruct] = []
    # XLA copies an array before it is overwritten, unless nothing else reads it or it was donated.
    aliases: dict[int, int] = {}
    for (_, dtype, planar, overwritten), shape in zip(plans.outputs, shapes, strict=True):
        for plane in range(2 if planar else 1):
            if overwritten is not None:
                aliases[places[overwritten] + plane] = len(results)
            results.append(jax.ShapeDtypeStruct(shape, dtype))
    if workspace_bytes > 0:
        results.append(jax.ShapeDtypeStruct((workspace_bytes,), "uint8"))

    call = jax.ffi.ffi_call(_TARGET, results, vmap_method="sequential", input_output_aliases=aliases)
    planes = iter(call(*arrays, call=numpy.array(words, "int64")))
    outputs = {
        name: (next(planes), next(planes)) if planar else next(planes) for name, _, planar, _ in plans.outputs
    }
    return outputs if plans.has_named_outputs else outputs["output"]


def launch_function(function: Function, arrays: Sequence[Any], numbers: Numbers) -> list[Any]:
    operands = {declared.name: array for declared, array in zip(function.arrays[1:], arrays[1:], strict=True)}
    return outputs_in(launch(function.plan._native, arrays[0], operands, numbers))
