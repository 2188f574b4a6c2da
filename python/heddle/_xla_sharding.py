"""Has XLA's partitioner run a function on sharded arrays, by the tasks of `heddle split`."""

import functools
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
from jax.experimental.custom_partitioning import (
    ArrayMapping,
    CompoundFactor,
    SdyShardingRule,
    custom_partitioning,
)
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec

from ._errors import ArgumentError
from ._function import Function, Numbers
from ._split import Request, Sharding, sizes_in, split_of
from ._xla import launch_function

Group = tuple[str, ...]
"""The axes of JAX's mesh that shard one axis of an array. Together they are one dimension of Heddle's."""
Place = tuple[int, int]
"""An array, counting a function's own and then its outputs, and one of its axes."""


class _Mesh:
    def __init__(self, mesh: Any, specs: Sequence[Any]) -> None:
        self._mesh = mesh
        self._groups = list(
            dict.fromkeys(group for spec in specs for group in self._groups_in(spec) if group)
        )
        self._names = [name for group in self._groups for name in group]
        if len(set(self._names)) < len(self._names):
            raise ArgumentError(
                f"the arrays of one call must group the mesh's axes alike, and not as {self._groups}"
            )
        self.shape = tuple(math.prod(mesh.shape[name] for name in group) for group in self._groups)

    def _groups_in(self, spec: Any) -> list[Group]:
        entries = [entry if isinstance(entry, tuple) else (entry,) if entry else () for entry in spec]
        return [tuple(name for name in entry if self._mesh.shape[name] > 1) for entry in entries]

    def shardings_of(self, specs: Sequence[Any]) -> tuple[Sharding, ...]:
        return tuple(
            tuple(own.index(group) if group in own else None for group in self._groups)
            for own in map(self._groups_in, specs)
        )

    def named(self, sharding: Sharding, rank: int) -> Any:
        by_axis = dict(zip(sharding, self._groups, strict=True))
        return NamedSharding(self._mesh, PartitionSpec(*map(by_axis.get, range(rank))))

    def run(
        self, function: Function, arrays: Sequence[Any], numbers: Numbers, rank_scalar: str | None
    ) -> Sequence[Any]:
        if rank_scalar is None:
            return launch_function(function, arrays, numbers)
        # A traced number would be an operand, and a phase that reads an array loses its accuracy.
        branches = [
            functools.partial(launch_function, function, numbers={**numbers, rank_scalar: rank})
            for rank in range(math.prod(self.shape))
        ]
        results: Sequence[Any] = jax.lax.switch(jax.lax.axis_index(tuple(self._names)), branches, arrays)
        return results

    def all_to_all(self, array: Any, dimension: int) -> Any:
        return jax.lax.all_to_all(array, self._groups[dimension], 0, 0, tiled=True)

    def all_reduce(self, array: Any, dimension: int) -> Any:
        return jax.lax.psum(array, self._groups[dimension])


class _Path(NamedTuple):
    """From an axis of an array to those of the outputs where its sharding would end up."""

    has_exchange: bool
    start: Place
    ends: list[Place]


def _likeliest_axes(function: Function, numbers: Numbers, mesh: tuple[int, ...]) -> Sharding:
    """An input has its first axes sharded, unless a forward transform has left each sharding on the next."""
    names = (op["op"] for op in json.loads(function.plan._native.canonical)["ops"])
    is_inverse = next((name for name in names if name.endswith(("fft", "dct", "dst"))), "").startswith("i")
    later = function.arrays[0].extents(numbers)[1 : len(mesh) + 1]
    divide = len(later) == len(mesh) and all(n % ranks == 0 for n, ranks in zip(later, mesh, strict=True))
    first = int(is_inverse and divide)
    return tuple(range(first, first + len(mesh)))


def _paths(function: Function, numbers: Numbers, mesh: tuple[int, ...]) -> Iterator[_Path]:
    """Of the likeliest sharding, with the operands as it needs them, and then of each axis alone."""
    count = len(function.arrays)
    trials: list[tuple[tuple[int, ...], tuple[Sharding | None, ...]]] = [
        (mesh, (_likeliest_axes(function, numbers, mesh), *[None] * (count - 1)))
    ]
    trials += [
        ((max(mesh),), tuple((axis if own == k else None,) for own in range(count)))
        for k, declared in enumerate(function.arrays)
        for axis in range(len(declared.shape))
    ]
    for ranks, arrays in trials:
        try:
            split = split_of(
                function, Request(sizes_in(function, numbers), ranks, arrays, needs_even_outputs=True)
            )
        except ArgumentError:
            continue  # If the arrays do come like that, the partitioner passes on the refusal.
        for d in range(len(ranks)):
            ends = [(count + j, end) for j, own in enumerate(split.shardings) if (end := own[d]) is not None]
            for k, sharding in enumerate(split.array_shardings):
                axis = sharding[d]
                # JAX could not give an operand in uneven shares.
                if axis is not None and (
                    arrays[k] or function.arrays[k].extents(numbers)[axis] % ranks[d] == 0
                ):
                    yield _Path(split.exchanges_along(d), (k, axis), ends)


def _linked_axes(paths: Iterator[_Path], shapes: Sequence[tuple[int, ...]]) -> list[dict[int, int]]:
    """Sorts axes into sets that are sharded alike. A set has one axis of an array at most."""
    links: list[dict[int, int]] = []

    def link_of(place: Place) -> dict[int, int] | None:
        return next((link for link in links if link.get(place[0]) == place[1]), None)

    unlinked = []
    batches = []  # The sets that need no exchange. An axis that does need one must not hold them back.
    for has_exchange, start, ends in sorted(paths, key=lambda path: path.has_exchange):
        if link_of(start) is not None or not ends:
            continue
        known = [link for end in ends if (link := link_of(end)) is not None]
        if not known:
            links.append(dict([start, *ends]))
            if not has_exchange:
                batches.append(links[-1])
        elif start[0] not in known[0] and not (has_exchange and known[0] in batches):
            known[0].update(
                [start, *(end for end in ends if link_of(end) is None and end[0] not in known[0])]
            )
        else:
            unlinked.append((start, ends))
    # Where another axis has taken its end, one more exchange brings a sharding to any that is left.
    for start, ends in unlinked:
        spare = {k: axis for k, _ in ends for axis in range(len(shapes[k])) if link_of((k, axis)) is None}
        if link_of(start) is None:
            links.append(dict([start]) | spare)
    return links


def _rule(links: list[dict[int, int]], shapes: Sequence[tuple[int, ...]], array_count: int) -> Any:
    """Linked axes may differ in length, so they share only a first factor: their greatest common divisor."""
    factors: list[list[Any]] = [
        [f"own_{k}_{axis}" for axis in range(len(shape))] for k, shape in enumerate(shapes)
    ]
    sizes = {}
    for number, link in enumerate(links):
        extents = [shapes[k][axis] for k, axis in link.items()]
        shared, common = f"shared_{number}", math.gcd(*extents)
        if common < 2 or 0 in extents:
            continue
        if common not in extents:
            sizes[shared] = common
        for (k, axis), extent in zip(link.items(), extents, strict=True):
            if extent != common:
                sizes[factors[k][axis]] = extent // common
            factors[k][axis] = shared if extent == common else CompoundFactor(shared, factors[k][axis])
    mappings = tuple(ArrayMapping(*own) for own in factors)
    return SdyShardingRule(mappings[:array_count], mappings[array_count:], **sizes)


def _reachable(function: Function, request: Request, wanted: tuple[Sharding, ...]) -> tuple[Sharding, ...]:
    """JAX wants the gradient of a whole array whole, so that is left to it to gather."""
    if not function.is_gradient:
        return wanted
    return tuple(
        left if any(a is None and b is not None for a, b in zip(own, left, strict=True)) else own
        for own, left in zip(wanted, split_of(function, request).shardings, strict=True)
    )


def partitioned(function: Function, numbers: Numbers, mesh_shape: tuple[int, ...]) -> Any:
    """Shardings are known only when XLA compiles. `mesh_shape` is a guess that steers the outputs' own."""

    def whole(*arrays: Any) -> Any:
        return launch_function(function, arrays, numbers)

    def partition(mesh: Any, arrays: Any, outputs: Any) -> Any:
        given, wanted = ([array.sharding for array in own] for own in (arrays, outputs))
        specs = [sharding.spec for sharding in given + wanted]
        engine = _Mesh(mesh, specs)
        if not engine.shape:
            return mesh, whole, wanted, tuple(given)
        shardings = engine.shardings_of(specs)
        request = Request(sizes_in(function, numbers), engine.shape, shardings[: len(given)])
        split = split_of(
            function, request._replace(outputs=_reachable(function, request, shardings[len(given) :]))
        )

        def on_shares(*shares: Any) -> Any:
            # XLA may compile under the user's explicit mesh, whose types would ask it to shard these again.
            with jax.sharding.use_abstract_mesh(AbstractMesh((), ())):
                return split.run(engine, shares, numbers)

        ends = [
            engine.named(own, len(output.shape)) for own, output in zip(split.shardings, outputs, strict=True)
        ]
        return mesh, on_shares, ends, tuple(given)

    shapes = [declared.extents(numbers) for declared in function.arrays + function.outputs]
    links = _linked_axes(_paths(function, numbers, mesh_shape), shapes)
    call = custom_partitioning(whole)
    call.def_partition(partition, sharding_rule=_rule(links, shapes, len(function.arrays)))
    return call


def explicit_shardings(function: Function, arrays: Sequence[Any], numbers: Numbers) -> list[Any] | None:
    """Those of the outputs, if the arrays' types show theirs."""
    given = [jax.typeof(array).sharding for array in arrays]
    mesh = next((own.mesh for own in given if own.mesh.explicit_axes), None)
    if mesh is None:
        return None
    specs = [own.spec for own in given]
    engine = _Mesh(mesh, specs)
    shardings: list[Sharding] = [()] * len(function.outputs)
    if engine.shape:
        sizes = sizes_in(function, function.with_sizes([array.shape for array in arrays], numbers))
        shardings = split_of(
            function, Request(sizes, engine.shape, engine.shardings_of(specs), needs_even_outputs=True)
        ).shardings
    return [
        engine.named(own, len(declared.shape))
        for own, declared in zip(shardings, function.outputs, strict=True)
    ]
