"""The topological order of a graph."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Node = TypeVar("Node")


def inputs_first(nodes: Sequence[Node], inputs_of: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """The nodes and all that they need, each after its inputs, and otherwise in the order given."""
    done: dict[int, Node] = {}
    waiting = [(node, False) for node in reversed(nodes)]
    while waiting:
        node, is_ready = waiting.pop()
        if is_ready:
            done.setdefault(id(node), node)
        elif id(node) not in done:
            waiting += [(node, True), *[(other, False) for other in reversed(inputs_of(node))]]
    return list(done.values())
