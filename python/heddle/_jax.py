"""Calls a plan from JAX, as an XLA custom call: on JAX's stream, and under `jit` and `vmap` too."""

import functools
from collections.abc import Callable
from numbers import Number
from typing import Any

import jax
import numpy

from . import _native
from ._errors import ArgumentError

_TARGET = "heddle"
jax.ffi.register_ffi_target(_TARGET, _native.xla_gpu_handler, platform="CUDA")
jax.ffi.register_ffi_target(_TARGET, _native.xla_host_handler, platform="cpu")


def _outline(array: Any) -> object:
    if type(array) is tuple:
        return tuple(map(_outline, array))
    return _native.Outline(array.shape, array.dtype.name)


def _trace(
    plans: _native.Plans, x: Any, operands: dict[str, Any], numbers: tuple[tuple[str, Any, str], ...]
) -> Any:
    dtype = plans.stored_output_dtype
    if jax.dtypes.canonicalize_dtype(dtype).name != dtype:
        raise ArgumentError(f"the result is {dtype}, for which JAX needs jax_enable_x64")
    values = {name: _outline(array) for name, array in operands.items()} | {
        name: number for name, number, _ in numbers
    }
    device = jax.local_devices()[0].local_hardware_id or 0
    shape, workspace_bytes, words = plans.trace(_outline(x), values, device)

    planes = 2 if plans.output_is_planar else 1
    results = [jax.ShapeDtypeStruct(shape, dtype)] * planes
    if workspace_bytes > 0:
        results.append(jax.ShapeDtypeStruct((workspace_bytes,), "uint8"))
    arrays = jax.tree.leaves([x, *(operands[name] for name in plans.operands)])
    outputs = jax.ffi.ffi_call(_TARGET, results, vmap_method="sequential")(
        *arrays, call=numpy.array(words, "int64")
    )
    return tuple(outputs[:2]) if plans.output_is_planar else outputs[0]


def caller(plans: _native.Plans) -> Callable[[Any, dict[str, Any]], Any]:
    """Returns a function of the input and the named values."""
    if plans.in_place:
        raise ArgumentError("JAX's arrays are immutable, so a plan cannot run in place on them")
    compiled = jax.jit(functools.partial(_trace, plans), static_argnums=2)
    names = plans.operands

    def call(x: Any, values: dict[str, Any]) -> Any:
        if not values:
            return compiled(x, values, ())
        operands = {name: values.pop(name) for name in names if name in values}
        for name, value in values.items():
            if not isinstance(value, Number):
                raise ArgumentError(f"'{name}' is no operand, so it must be a plain number")
        # JAX reuses a trace for equal numbers, and only their text tells 0.0 from -0.0.
        return compiled(x, operands, tuple([(name, value, str(value)) for name, value in values.items()]))

    return call
