"""Merges what a trace repeats, and drops copies and casts that would change nothing."""

from collections.abc import Sequence
from dataclasses import replace

from .._order import inputs_first
from . import dtypes
from .array import Traced


def in_order(results: Sequence[Traced]) -> list[Traced]:
    """All that the results need, each after its arguments."""
    return inputs_first(results, lambda node: node.arguments)


def precision_of(results: Sequence[Traced]) -> str:
    is_double = any(
        dtypes.real_of(node.type) == "float64" and dtypes.is_inexact(node.type) and not node.is_weak
        for node in in_order(results)
    )
    return "float64" if is_double else "float32"


def simplified(results: Sequence[Traced]) -> list[Traced]:
    precision = precision_of(results)
    working = ("int64", precision, dtypes.complex_of(precision))
    new: dict[int, Traced] = {}
    alike: dict[str, Traced] = {}
    for node in in_order(results):
        arguments = tuple(new[id(argument)] for argument in node.arguments)
        is_copy = node.formula == "{0}" or (node.op and node.op["op"] == "cast" and node.type in working)
        if is_copy and node.type == arguments[0].type and not arguments[0].is_weak:
            new[id(node)] = arguments[0]
        elif node.given is not None:
            new[id(node)] = alike.setdefault(
                node.given if isinstance(node.given, str) else str(id(node.given)), node
            )
        else:
            key = repr((node.op, node.formula, node.shape, node.type, list(map(id, arguments))))
            new[id(node)] = alike.setdefault(key, replace(node, arguments=arguments))
    return [new[id(result)] for result in results]
