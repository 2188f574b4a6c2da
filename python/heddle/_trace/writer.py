"""Writes the spec of some traced arrays. Elementwise work with one reader joins its expression."""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from .array import Traced, with_names
from .extent import Shape, broadcast, names_in, same, to_json
from .simplify import in_order, precision_of, simplified

_LONGEST_INLINED = 160  # Characters. Longer expressions are hard to read, and could pass a spec's limits.
_RESERVED = re.compile(r"x|pi|input|output|[in][0-9]+")


class Written(NamedTuple):
    spec: dict[str, Any]
    sources: dict[str, Traced]
    """The arrays and scalars that the spec has, by its names for them. The first is `input`."""


class _Expression(NamedTuple):
    text: str
    """With `{i}` and `{n}` still in it."""
    reads: list[Traced]


def _is_scalar(node: Traced) -> bool:
    return node.given is not None and node.is_weak


def _is_stack(node: Traced) -> bool:
    return node.op is not None and node.op["op"] == "map"


class _Writer:
    def __init__(self, results: Sequence[Traced], spare_input: Traced) -> None:
        self._results = results
        self._nodes = in_order(results)
        self._taken = set(names_in([node.shape for node in self._nodes]))
        self._names: dict[int, str] = {}
        self._inlined: dict[int, _Expression] = {}
        self._zeros: dict[str, str] = {}
        self._ops: list[dict[str, Any]] = []
        self._read_by_name: set[str] = set()
        self._precision = precision_of(results)

        # A reader that is no map needs a value of its own, as several readers do.
        self._uses = Counter({id(result): 2 for result in results})
        for node in self._nodes:
            for k, argument in enumerate(node.arguments):
                self._uses[id(argument)] += (
                    node.formula.count(f"{{{k}}}") if node.formula else 1 if _is_stack(node) else 2
                )
        self._needs_value = {
            id(argument)
            for node in self._nodes
            if node.op and not _is_stack(node)
            for argument in node.arguments
        } | set(map(id, results))

        sources = [node for node in self._nodes if node.given is not None]
        parameters = [node for node in sources if isinstance(node.given, str) and not _is_scalar(node)]
        first = min(parameters, key=lambda node: node.given != spare_input.given, default=spare_input)
        self._sources = {"input": first}
        for node in sources:
            if node is not first:
                self._sources[
                    self._claim(
                        node.given
                        if isinstance(node.given, str)
                        else "scalar"
                        if _is_scalar(node)
                        else "constant"
                    )
                ] = node
        self._names = {id(node): name for name, node in self._sources.items()}

    def _claim(self, wanted: str) -> str:
        stem = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        name, number = stem, 1
        while name in self._taken or _RESERVED.fullmatch(name):
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name

    def _add(self, op: dict[str, Any], first: str) -> str:
        name = self._claim(f"v{len(self._ops) + 1}")
        follows = first == (self._ops[-1]["as"] if self._ops else "input")
        self._ops.append({"op": op["op"], **({} if follows else {"from": first}), **op, "as": name})
        self._read_by_name.update([] if follows else [first])
        return name

    def _zeros_of(self, shape: Shape) -> str:
        """A map has the shape of what it reads. These cost nothing, since no element of theirs is."""
        if str(shape) not in self._zeros:
            if shape:
                sizes = {f"a{axis}": extent for axis, extent in enumerate(shape)}
                name = self._add(
                    {"op": "repeat", "pattern": "-> " + " ".join(sizes), "sizes": sizes}, self._zeros_of(())
                )
            else:
                name = self._add(
                    {"op": "map", "expr": "0"}, self._add({"op": "reduce", "fn": "sum"}, "input")
                )
            self._zeros[str(shape)] = name
        return self._zeros[str(shape)]

    def _reference(self, node: Traced) -> _Expression:
        return self._inlined.get(id(node)) or _Expression(self._names[id(node)], [node])

    def _expression(self, node: Traced) -> _Expression:
        parts = [self._reference(argument) for argument in node.arguments]
        text = node.formula.format(*[f"({part.text})" for part in parts], i="{i}", n="{n}")
        return _Expression(text, [read for part in parts for read in part.reads])

    def _add_map(self, expressions: list[_Expression], shape: Shape, axis: int | None = None) -> str:
        reads = [node for expression in expressions for node in expression.reads if not _is_scalar(node)]
        names = [self._names[id(node)] for node in reads]
        if not reads or not same(broadcast(node.shape for node in reads), shape):
            first = self._zeros_of(shape)
        else:
            first = self._ops[-1]["as"] if self._ops and self._ops[-1]["as"] in names else names[0]
        self._read_by_name.update(name for name in names if name != first)
        texts = []
        for expression in expressions:
            text = expression.text.format(i=f"i{len(shape) - 1}", n=f"n{len(shape) - 1}")
            # An expression has Python's grammar, so Python can drop its needless parentheses.
            texts.append(ast.unparse(ast.parse(re.sub(rf"\b{first}\b(?!\()", "x", text))))
        return self._add(
            {"op": "map", "expr": texts[0]} if axis is None else {"op": "map", "expr": texts, "axis": axis},
            first,
        )

    def _visit(self, node: Traced) -> None:
        if _is_scalar(node):
            self._inlined[id(node)] = self._reference(node)
        if node.op and _is_stack(node):
            expressions = list(map(self._reference, node.arguments))
            self._names[id(node)] = self._add_map(expressions, node.arguments[0].shape, node.op["axis"])
        elif node.op:
            first, *others = (self._names[id(argument)] for argument in node.arguments)
            self._read_by_name.update(others)
            self._names[id(node)] = self._add(with_names(node.op, others), first)
        elif node.formula or _is_scalar(node):
            expression = self._expression(node) if node.formula else self._reference(node)
            is_trivial = not node.arguments or node.formula == "{0}" and len(expression.text) < 20
            if is_trivial or (self._uses[id(node)] == 1 and len(expression.text) <= _LONGEST_INLINED):
                self._inlined[id(node)] = expression
            if id(node) in self._needs_value or id(node) not in self._inlined:
                self._names[id(node)] = self._add_map([expression], node.shape)

    def _publish(self, result: Traced, name: str | None) -> None:
        own = self._names[id(result)]
        if name is None and (self._ops[-1]["as"] if self._ops else "input") == own:
            return
        self._add({"op": "cast", "dtype": result.type}, own)
        self._ops[-1]["as"] = name or ""

    def write(self) -> Written:
        digits = len(str(len(self._results) - 1))
        outputs = {self._claim(f"result_{k:0{digits}}"): result for k, result in enumerate(self._results)}
        for node in self._nodes:
            self._visit(node)
        for name, result in outputs.items():
            self._publish(result, name if len(outputs) > 1 else None)
        for op in self._ops:
            if op["as"] not in self._read_by_name and op["as"] not in outputs:
                del op["as"]

        arrays = {
            name: {"shape": node.shape, "dtype": node.type}
            for name, node in self._sources.items()
            if not _is_scalar(node)
        }
        scalars = {
            name: "complex128" if node.kind == "c" else "float64"
            for name, node in self._sources.items()
            if _is_scalar(node)
        }
        described = {name: {"dtype": result.type} for name, result in outputs.items()}
        spec = {
            "input": arrays.pop("input"),
            "operands": arrays,
            "scalars": scalars,
            "precision": self._precision,
            "ops": self._ops,
        }
        spec |= {"outputs": described} if len(outputs) > 1 else {"output": described.popitem()[1]}
        return Written(json.loads(to_json({key: part for key, part in spec.items() if part})), self._sources)


def write(results: Sequence[Traced], spare_input: Traced) -> Written:
    """The outputs are in the results' order. `spare_input` is the input, unless only others are read."""
    return _Writer(simplified(results), spare_input).write()
