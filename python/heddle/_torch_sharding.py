"""The operator on `DTensor`s. Autograd stands above this, so a gradient is split as any other spec is."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed import _functional_collectives as collectives
from torch.distributed.tensor import DTensor, Replicate, Shard

from ._errors import ArgumentError
from ._function import Function, Numbers
from ._split import Request, Sharding, sizes_in, split_of
from ._torch_operator import Runner, checked_sizes, empty_outputs, unpack


class _Engine:
    def __init__(self, mesh: Any, device: Any) -> None:
        self._mesh = mesh
        self._runner = Runner(device)

    def run(
        self, function: Function, arrays: Sequence[Any], numbers: Numbers, rank_scalar: str | None
    ) -> Sequence[Any]:
        rank = 0
        for place, ranks in zip(self._mesh.get_coordinate(), self._mesh.shape, strict=True):
            rank = rank * ranks + place
        return self._runner.run(function, arrays, {**numbers, rank_scalar: rank} if rank_scalar else numbers)

    def all_to_all(self, array: Any, dimension: int) -> Any:
        # Back ends lack some types, but all have bytes.
        sent = array.flatten().view(torch.uint8)
        received = collectives.all_to_all_single(sent, None, None, (self._mesh, dimension))
        return _awaited(received).view(array.dtype).view(array.shape)

    def all_reduce(self, array: Any, dimension: int) -> Any:
        if array.is_complex():
            return torch.view_as_complex(self.all_reduce(torch.view_as_real(array), dimension))
        return _awaited(collectives.all_reduce(array, "sum", (self._mesh, dimension)))


def _awaited(result: Any) -> Any:
    return result.wait() if isinstance(result, collectives.AsyncCollectiveTensor) else result


def _sharding_of(array: Any, name: str, mesh: Any) -> Sharding:
    """A plain tensor is taken to be the same on all ranks."""
    if not isinstance(array, DTensor):
        return (None,) * len(mesh.shape)
    if array.device_mesh != mesh:
        raise ArgumentError(f"{name} lies on another mesh than the arrays before it")
    for placement in array.placements:
        if type(placement) not in (Shard, Replicate):
            raise ArgumentError(f"{name} is {placement!r}; redistribute it to Shard or Replicate")
    return tuple(getattr(placement, "dim", None) for placement in array.placements)


def _padded(array: Any, share: tuple[int, ...]) -> Any:
    own = array._local_tensor if isinstance(array, DTensor) else array
    if tuple(own.shape) == share:
        return own
    padded = own.new_zeros(share)
    padded[tuple(map(slice, own.shape))] = own
    return padded


def _as_dtensor(share: Any, whole: Any, sharding: Sharding, mesh: Any) -> Any:
    for axis, place in zip(sharding, mesh.get_coordinate(), strict=True):
        if axis is not None:
            length = share.shape[axis]
            share = share.narrow(axis, 0, min(max(whole.shape[axis] - place * length, 0), length))
    placements = [Replicate() if axis is None else Shard(axis) for axis in sharding]
    return DTensor.from_local(share.contiguous(), mesh, placements, shape=whole.shape, stride=whole.stride())


def _dispatch(_type: Any, _operator: Any, _types: Any, arguments: Any, _keywords: Any) -> list[Any]:
    key, arrays, reals, integers = arguments
    function, numbers = unpack(key, reals, integers)
    sizes = checked_sizes(function, arrays, numbers)
    wholes = empty_outputs(function, sizes, torch.empty(0, device="meta"))
    mesh = next(array.device_mesh for array in arrays if isinstance(array, DTensor))
    shardings = [
        _sharding_of(array, declared.name, mesh)
        for array, declared in zip(arrays, function.arrays, strict=True)
    ]
    split = split_of(function, Request(sizes_in(function, sizes), tuple(mesh.shape), tuple(shardings)))
    shares = list(map(_padded, arrays, split.shares))
    results = split.run(_Engine(mesh, shares[0].device), shares, numbers)
    return [_as_dtensor(*result, mesh) for result in zip(results, wholes, split.shardings, strict=True)]


def run_sharded(runner: Runner, function: Function, arrays: Sequence[Any], numbers: Numbers) -> list[Any]:
    for declared, array in zip(function.arrays, arrays, strict=True):
        is_plain = not isinstance(array, DTensor) and not torch._C._functorch.is_functorch_wrapped_tensor(
            array
        )
        if is_plain and array.requires_grad and torch.is_grad_enabled():
            raise ArgumentError(
                f"{declared.name} needs a gradient from all ranks, so it must be a DTensor too"
            )
    # The gradient of a sum comes back replicated, and each rank would then work out all that follows.
    return [
        result.redistribute(placements=result.placements)
        if isinstance(result, DTensor) and result.requires_grad
        else result
        for result in runner.run(function, arrays, numbers)
    ]


torch.library.register_torch_dispatch("heddle::run", DTensor, _dispatch)
