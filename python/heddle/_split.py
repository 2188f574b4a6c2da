"""Runs a function on sharded arrays, by the tasks of `heddle split`. A framework moves the bytes."""

import functools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ._function import Function, Numbers, function_of, remembered

Sharding = tuple[int | None, ...]
"""For each dimension of the mesh, the axis that it shards."""


class Request(NamedTuple):
    sizes: tuple[tuple[str, int], ...]
    mesh: tuple[int, ...]
    arrays: tuple[Sharding | None, ...]  # None shards an operand as its first reader needs.
    outputs: tuple[Sharding, ...] | None = None  # None leaves them as the last op does.
    needs_even_outputs: bool = False


def sizes_in(function: Function, numbers: Numbers) -> tuple[tuple[str, int], ...]:
    return tuple((name, int(numbers[name])) for name in function.sizes)


class Engine(Protocol):
    def run(
        self, function: Function, arrays: Sequence[Any], numbers: Numbers, rank_scalar: str | None
    ) -> Sequence[Any]:
        """The function takes this rank's number in `rank_scalar`, unless that is None."""

    def all_to_all(self, array: Any, dimension: int) -> Any: ...
    def all_reduce(self, array: Any, dimension: int) -> Any: ...


class Split:
    """Get one from `split_of`. Shares are padded to one length, so every rank has the same."""

    def __init__(self, function: Function, request: Request) -> None:
        def by_name(
            declarations: Sequence[Any], shardings: Sequence[Sharding | None]
        ) -> dict[str, list[int | None]]:
            return {
                declared.name: list(sharding)
                for declared, sharding in zip(declarations, shardings, strict=True)
                if sharding is not None
            }

        self._plan = function.plan
        self._names = [declared.name for declared in function.arrays]
        self._written = json.loads(
            self._plan._native.split(
                dict(request.sizes),
                list(request.mesh),
                by_name(function.arrays, request.arrays),
                by_name(function.outputs, request.outputs) if request.outputs else {},
                request.needs_even_outputs,
            )
        )
        self._outputs = [self._written["outputs"][declared.name] for declared in function.outputs]
        self.shares = [tuple(self._written["arrays"][name]["share"]) for name in self._names]
        self.array_shardings: list[Sharding] = [
            tuple(self._written["arrays"][name]["axes"]) for name in self._names
        ]
        self.shardings: list[Sharding] = [tuple(output["axes"]) for output in self._outputs]
        """Of the outputs."""

    def exchanges_along(self, dimension: int) -> bool:
        return any(
            task.get("collective") == "all_to_all" and task["dimension"] == dimension
            for task in self._written["tasks"]
        )

    @functools.cached_property
    def _tasks(self) -> list[tuple[Any, Function | None, list[str]]]:
        """Each with its function, unless it is a collective, and the buffers that it reads."""
        tasks = []
        for task in self._written["tasks"]:
            function = function_of(self._plan._like(task["spec"])) if "spec" in task else None
            operands = [declared.name for declared in function.arrays[1:]] if function else []
            tasks.append((task, function, [task["from"], *operands]))
        return tasks

    def run(self, engine: Engine, shares: Sequence[Any], numbers: Numbers) -> list[Any]:
        buffers = dict(zip(self._names, shares, strict=True))
        results = [output["buffer"] for output in self._outputs]
        for number in range(len(self._tasks)):
            buffers |= self._run_task(engine, number, buffers, numbers)
            # Memory is what sharding is for, so no buffer outlives its last reader.
            kept = set(results).union(*(reads for _, _, reads in self._tasks[number + 1 :]))
            buffers = {name: array for name, array in buffers.items() if name in kept}
        return [buffers[name] for name in results]

    def _run_task(
        self, engine: Engine, number: int, buffers: dict[str, Any], numbers: Numbers
    ) -> dict[str, Any]:
        task, function, reads = self._tasks[number]
        arrays = [buffers[name] for name in reads]
        if function is None:
            collective = engine.all_to_all if task["collective"] == "all_to_all" else engine.all_reduce
            return {task["to"]: collective(arrays[0], task["dimension"])}
        rank = self._written["rank_scalar"]
        takes_rank = rank in task["spec"].get("scalars", ())
        results = engine.run(function, arrays, function.own(numbers), rank if takes_rank else None)
        return dict(zip(task["to"], results, strict=True))


@remembered
def split_of(function: Function, request: Request) -> Split:
    return Split(function, request)
