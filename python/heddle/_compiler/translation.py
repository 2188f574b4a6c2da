"""Applies the table to the nodes of an FX graph."""

import itertools
import operator
from collections.abc import Mapping
from typing import Any

import torch

from .._errors import TraceError
from .._trace import Extent, Traced, dtypes, source
from .._trace.extent import names_in, shape_after
from .table import RULES

# These promote their arguments as pointwise operators do, but some overloads lack that tag.
_UNTAGGED = (torch.ops.aten.floor_divide, torch.ops.aten.rsub)


def value_of(node: Any) -> Any:
    """The fake tensor, or the symbolic number, that the node gave when it was traced."""
    return node.meta.get("val")


def hint_of(size: Any) -> Any:
    """What a size was in the call that is being compiled. Asking adds no guard."""
    return size.node.hint if isinstance(size, torch.SymInt) else size


def _extent(size: Any) -> Any:
    if not isinstance(size, torch.SymInt):
        return size
    if hint_of(size) is None:
        raise TraceError("a size depends on an array's values")
    formula = size.node.expr
    return (
        int(formula)
        if formula.is_number
        else Extent(str(formula).replace("Max", "max").replace("Min", "min"))
    )


def stand_in(name: str, value: Any) -> Any:
    """For a node's value, in a plan that does not compute it."""
    if isinstance(value, torch.Tensor) and value.layout == torch.strided:
        shape = tuple(map(_extent, value.shape))
        # This puts formulas in the parser's own form, so that equal ones look alike.
        return source(name, shape_after([], [(shape, "bool")]) if names_in(shape) else shape, value.dtype)
    if isinstance(value, list | tuple):
        return [stand_in(name, item) for item in value]
    if isinstance(value, torch.SymInt | int):
        return _extent(value)
    raise TraceError(f"{name} is neither a dense tensor nor a size")


def _finished(result: Any, value: Any, hints: Mapping[str, int]) -> Any:
    """Gives a rule's result the operator's dtype, and makes sure of its shape."""
    if isinstance(result, list | tuple):
        return [_finished(*pair, hints) for pair in zip(result, value, strict=True)]
    shape = shape_after([], [(result.shape, "bool")], hints) if names_in(result.shape) else result.shape
    if str(shape) != str(tuple(map(hint_of, value.shape))):
        raise TraceError(f"its rule gives the shape {result.shape}, and PyTorch {tuple(value.shape)}")
    return result.astype(value.dtype, copy=False)


def _yielding(arguments: Any, result: Any) -> Any:
    """A tensor of rank 0 takes the dtype that the operator works in, unless that is of another kind."""
    dtype = dtypes.name_of(result.dtype)
    if dtype == "bool":
        dtype = dtypes.promote(a.type for a in arguments if isinstance(a, Traced) and a.ndim > 0)
    elif dtypes.is_inexact(dtype):  # PyTorch's arithmetic on narrow floats is in float32.
        dtype = dtypes.promote([dtype, "float32"])
    taken = {dtypes.kind_of(dtype): dtype} | (
        {"f": dtypes.real_of(dtype)} if dtypes.is_inexact(dtype) else {}
    )
    return [
        a.astype(taken[a.kind], copy=False)
        if isinstance(a, Traced) and a.ndim == 0 and a.kind in taken
        else a
        for a in arguments
    ]


def _promoted(arguments: Any, result: Any) -> Any:
    """Where PyTorch's rules for integers differ from numpy's."""
    arrays = [argument for argument in arguments if isinstance(argument, Traced)]
    integers = [array for array in arrays if array.kind == "i"]
    floats = [
        name
        for name in [dtypes.name_of(result.dtype)] + [array.type for array in arrays]
        if dtypes.is_inexact(name)
    ]
    is_integer = dtypes.kind_of(dtypes.name_of(result.dtype)) == "i"  # A float then only fills it.
    if not is_integer and (floats or any(isinstance(argument, float) for argument in arguments)):
        dtype = dtypes.real_of(floats[0]) if floats else "float32"
        return [a.astype(dtype) if isinstance(a, Traced) and a.kind == "i" else a for a in arguments]
    for array, number in itertools.product(
        integers, [argument for argument in arguments if isinstance(argument, int)]
    ):
        least, most = dtypes.bounds_of(array.type)
        if not least <= number <= most:
            raise TraceError(f"{number} does not fit {array.type}")
    return arguments


def translate(node: Any, known: Mapping[Any, Any], hints: Mapping[str, int]) -> Any:
    """`known` has the traced values of the node's inputs. `hints` are those of the graph's symbols."""
    rule = operator.getitem if node.target is operator.getitem else RULES.get(packet_of(node))
    if rule is None:
        raise TraceError("it has no rule")
    arguments, options = torch.fx.node.map_arg((node.args, node.kwargs), known.__getitem__)
    if torch.Tag.pointwise in getattr(node.target, "tags", ()) or packet_of(node) in _UNTAGGED:
        arguments = _promoted(_yielding(arguments, value_of(node)), value_of(node))
    return _finished(rule(*arguments, **options), value_of(node), hints)


def packet_of(node: Any) -> Any:
    return getattr(node.target, "overloadpacket", None)
