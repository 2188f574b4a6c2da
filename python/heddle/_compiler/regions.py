"""Finds the parts of an FX graph that can be plans, and puts calls of those in their place.

A region starts at a transform, and takes in whatever follows it and has a rule. It also works out for itself
what comes before, as far as nothing else needs that or it is only a view.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import torch

from .._errors import Error, TraceError
from .._function import function_of
from .._options import Backend
from .._order import inputs_first
from .._plan import Plan, plan
from .._trace import write
from .table import TRANSFORMS
from .translation import hint_of, packet_of, stand_in, translate, value_of

Note = Callable[[str], None]


def _is_transform(node: Any) -> bool:
    return packet_of(node) in TRANSFORMS


def _tensors(value: Any) -> list[Any]:
    return [
        item
        for item in (value if isinstance(value, list | tuple) else [value])
        if isinstance(item, torch.Tensor)
    ]


def _is_view(node: Any) -> bool:
    return (
        node.target is operator.getitem
        or node.target.is_view
        or packet_of(node) is torch.ops.aten._unsafe_view
    )


def _memory_order(tensor: Any) -> list[int]:
    return sorted(range(tensor.dim()), key=lambda axis: -hint_of(tensor.stride(axis)))


def _names(nodes: Iterable[Any]) -> str:
    return ", ".join(node.name for node in nodes)


def is_all_fused(graph: Any) -> bool:
    """Whether only plans are left, with the pieces of their results and the orders of those."""
    own = (torch.ops.heddle.run.default, operator.getitem, torch.ops.aten.permute.default)
    return all(node.op in ("placeholder", "output") or node.target in own for node in graph.nodes)


class Fuser:
    def __init__(self, graph: Any, backend: Backend, note: Note) -> None:
        self._backend = backend
        self._graph = graph
        self._note = note
        self._order = {node: k for k, node in enumerate(graph.nodes)}
        self._symbols = {
            str(value_of(node).node.expr): node
            for node in graph.nodes
            if node.op == "placeholder" and isinstance(value_of(node), torch.SymInt)
        }
        self._hints = {
            name: hint_of(value_of(node))
            for name, node in self._symbols.items()
            if hint_of(value_of(node)) is not None
        }
        self._refusals: dict[Any, str] = {}
        for node in graph.nodes:
            if node.op == "call_function" and _tensors(value_of(node)):
                self._refusals[node] = self._refusal(node)
        self._regions = self._find_regions()

    def fuse(self) -> None:
        regions: dict[int, list[Any]] = {}
        for node, number in self._regions.items():
            regions.setdefault(number, []).append(node)
        for node, cause in self._refusals.items():
            is_beside = any(other in self._regions for other in (*node.all_input_nodes, *node.users))
            if cause and (is_beside or _is_transform(node)):
                self._note(f"left {node.name} ({node.target}) to PyTorch: {cause}")
        for nodes in regions.values():
            self._replace_or_split(nodes)
        self._sort()
        self._graph.eliminate_dead_code()

    def _has_rule(self, node: Any) -> bool:
        return self._refusals.get(node) == ""

    def _refusal(self, node: Any) -> str:
        """Empty if the node can be part of a plan."""
        devices = {
            tensor.device for own in (node, *node.all_input_nodes) for tensor in _tensors(value_of(own))
        }
        wanted = "cpu" if self._backend == "sim" else "cuda"
        if len(devices) > 1 or devices.pop().type != wanted:
            return f"its tensors are not all on one {wanted} device"
        if node.target is operator.getitem and not self._has_rule(node.args[0]):
            return "it is part of a result that has no rule"
        try:
            translate(
                node,
                {other: stand_in(other.name, value_of(other)) for other in node.all_input_nodes},
                self._hints,
            )
        except Exception as error:  # A rule may meet any overload of its operator.
            return (
                str(error)
                if isinstance(error, Error)
                else f"its rule does not take these arguments ({error})"
            )
        return ""

    def _find_regions(self) -> dict[Any, int]:
        """A node's stage counts how often a path to it leaves a region, so no region waits for itself."""
        stages: dict[Any, int] = {}
        regions: dict[Any, int] = {}
        for node, number in self._order.items():
            is_ours = self._has_rule(node)
            stages[node] = max(
                (stages[other] + (other in regions and not is_ours) for other in node.all_input_nodes),
                default=0,
            )
            joined = {
                regions[other]
                for other in node.all_input_nodes
                if other in regions and stages[other] == stages[node]
            }
            if is_ours and (joined or _is_transform(node)):
                regions = {other: number if own in joined else own for other, own in regions.items()} | {
                    node: number
                }
        return regions

    def _with_ancestors(self, nodes: list[Any]) -> list[Any]:
        members = set(nodes)
        for node in reversed(self._order):
            if node in self._regions or not self._has_rule(node) or not members.intersection(node.users):
                continue
            reads_nothing = not any(_tensors(value_of(other)) for other in node.all_input_nodes)
            if _is_view(node) or reads_nothing or members.issuperset(node.users):
                members.add(node)
        return sorted(members, key=self._order.__getitem__)

    def _outputs(self, nodes: list[Any], members: list[Any]) -> list[Any]:
        """A view that others need stays in the graph, to keep its strides, and its base is an output."""
        inside, needed = set(members), set()
        for node in reversed(members):
            stays = [
                user
                for user in node.users
                if user not in inside or (user in needed and (_is_view(user) or user not in nodes))
            ]
            if stays:
                needed.add(node)
        return [node for node in nodes if node in needed and not _is_view(node)]

    def _replace_or_split(self, nodes: list[Any]) -> None:
        if not any(map(_is_transform, nodes)):
            return
        try:
            self._replace(nodes)
        except Error as error:
            self._note(f"could not make one plan of {_names(nodes)}: {error}")
            if len(nodes) > 1:
                self._replace_or_split(nodes[: len(nodes) // 2])
                self._replace_or_split(nodes[len(nodes) // 2 :])

    def _replace(self, nodes: list[Any]) -> None:
        members = self._with_ancestors(nodes)
        outputs = self._outputs(nodes, members)
        if not outputs:
            return
        inputs = {
            other.name: other for node in members for other in node.all_input_nodes if other not in members
        }
        known = {node: stand_in(name, value_of(node)) for name, node in inputs.items()}
        tensors = [known[node] for node in inputs.values() if isinstance(value_of(node), torch.Tensor)]
        if not tensors or any(isinstance(value, list) for value in known.values()):
            raise TraceError("it reads no tensor, or only some pieces of one")
        for node in members:
            known[node] = translate(node, known, self._hints)

        # Later views rely on each output's strides, so its axes are stored in the order that those give.
        orders = [_memory_order(value_of(node)) for node in outputs]
        written = write(
            [known[node].transpose(order) for node, order in zip(outputs, orders, strict=True)], tensors[0]
        )
        made = plan(written.spec, backend=self._backend)
        function = function_of(made)
        if missing := [name for name in function.sizes if name not in self._symbols]:
            raise TraceError(f"the graph does not give the size {missing[0]}")
        kernels = made.kernel_count(
            {name: self._hints[name] for name in function.sizes}, value_of(outputs[0]).device.index or 0
        )
        arrays = [inputs[written.sources[declared.name].given] for declared in function.arrays]
        self._insert(made, arrays, [self._symbols[name] for name in function.loose_sizes], outputs, orders)
        self._note(f"fused {_names(members)} into {kernels} kernel{'s' * (kernels != 1)}")

    def _insert(
        self, made: Plan, arrays: list[Any], sizes: list[Any], outputs: list[Any], orders: list[list[int]]
    ) -> None:
        with self._graph.inserting_before(outputs[0]):
            call = self._graph.call_function(torch.ops.heddle.run.default, (made._key, arrays, [], sizes))
            for k, (node, order) in enumerate(zip(outputs, orders, strict=True)):
                result = self._graph.call_function(operator.getitem, (call, k))
                if order != sorted(order):
                    back = [order.index(axis) for axis in range(len(order))]
                    result = self._graph.call_function(torch.ops.aten.permute.default, (result, back))
                result.meta["val"] = value_of(node)
                node.replace_all_uses_with(result)

    def _sort(self) -> None:
        """Moves each node down below its inputs, and otherwise keeps the order."""
        *nodes, last = self._graph.nodes
        for node in inputs_first(nodes, lambda node: node.all_input_nodes):
            last.prepend(node)
