"""Checks plans on DTensors, in a process for each rank. Usage: torch_ranks.py MESH sim|gpu gloo|nccl"""

import math
import os
import sys
import tempfile

import heddle
import numpy as np
import pytest
import torch
import torch.distributed as dist
from sharded_jobs import JOBS, arrays, check_close, runner
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor.debug import CommDebugMode

shape = tuple(map(int, sys.argv[1].split(",")))
backend, engine = sys.argv[2:]
device = "cuda" if backend == "gpu" else "cpu"
# Few of these divide, and the last of 8 ranks gets nothing.
GRID = (13, 9, 10)


def share_of(whole, mesh, placements):
    for placement, place, ranks in zip(placements, mesh.get_coordinate(), shape, strict=True):
        if placement.is_shard():
            length = -(-whole.shape[placement.dim] // ranks)
            whole = whole[(slice(None),) * placement.dim + (slice(place * length, (place + 1) * length),)]
    return whole


def spread(whole, mesh, placements):
    whole = torch.as_tensor(whole)
    share = share_of(whole, mesh, placements).contiguous().to(device)
    return DTensor.from_local(share, mesh, placements, shape=whole.shape, stride=whole.stride())


def check_share(found, whole):
    assert found.shape == whole.shape
    check_close(
        found.to_local().numpy(force=True), share_of(whole.detach(), found.device_mesh, found.placements)
    )


def check_job(name, job, mesh, placements):
    x, h, coordinates = arrays(GRID)
    whole_x, whole_h = (torch.tensor(array, requires_grad=True) for array in (x, h))
    expected = job.reference(torch, whole_x, whole_h, list(map(torch.tensor, coordinates)))
    (expected.abs() ** 2).sum().backward()

    given = (
        spread(x, mesh, placements).requires_grad_(),
        spread(h, mesh, [Replicate()] * mesh.ndim).requires_grad_(),
    )
    with CommDebugMode() as seen:
        result = runner(job, backend, GRID)(*given)
    counts = {str(op).split(".")[1]: count for op, count in seen.get_comm_counts().items()}
    assert counts.pop("all_to_all_single", 0) == job.exchanges * mesh.ndim
    assert counts == ({"all_reduce": mesh.ndim} if name == "power" else {})
    check_share(result, expected)

    with CommDebugMode() as seen:
        gradients = torch.autograd.grad(result, given[: 1 + job.has_filter], 2 * result.detach())
    assert not any("gather" in str(op) for op in seen.get_comm_counts())
    assert list(gradients[0].placements) == placements
    for gradient, whole in zip(gradients, (whole_x, whole_h), strict=False):
        check_share(gradient, whole.grad)


def check_other_calls(mesh, placements):
    x = torch.tensor(arrays(GRID)[0])
    given = spread(x, mesh, placements)
    check_share(heddle.apply(given, [{"op": "max", "axis": 0}], backend=backend), x.amax(0))
    check_share(heddle.fuse(lambda x: np.fft.ifftn(x), backend=backend)(given), torch.fft.ifftn(x))
    with pytest.raises(heddle.ArgumentError, match=r"so output cannot be \(Replicate"):
        heddle.apply(given, [], out=spread(x, mesh, [Replicate()] * mesh.ndim), backend=backend)
    with pytest.raises(heddle.ArgumentError, match="w needs a gradient from all ranks"):
        heddle.apply(
            given,
            [{"op": "map", "expr": "x * w"}],
            w=x.to(device, copy=True).requires_grad_(),
            backend=backend,
        )
    given.requires_grad_()
    runner(JOBS["poisson"], backend, GRID)(given, None).sum().backward()
    assert list(given.grad.placements) == placements

    line = spread(x.flatten(), mesh, [Shard(0)] + [Replicate()] * (mesh.ndim - 1))
    with (
        CommDebugMode() as seen,
        pytest.raises(heddle.ArgumentError, match=r"ops\[0\] \(fft\): it needs the whole of axis 0"),
    ):
        heddle.apply(line, [{"op": "fft"}], backend=backend)
    assert seen.get_total_counts() == 0
    with pytest.raises(heddle.ArgumentError, match="input is Partial"):
        heddle.apply(spread(x, mesh, [Partial()] * mesh.ndim), [{"op": "fft"}], backend=backend)


def run_rank(rank, folder):
    torch.set_num_threads(1)
    if device == "cuda":
        torch.cuda.set_device(0)
    dist.init_process_group(
        engine, init_method=f"file://{folder}/store", rank=rank, world_size=math.prod(shape)
    )
    mesh = DeviceMesh(device, torch.arange(math.prod(shape)).reshape(shape))
    placements = [Shard(axis) for axis in range(len(shape))]
    for name, job in JOBS.items():
        check_job(name, job, mesh, placements)
    check_other_calls(mesh, placements)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    with tempfile.TemporaryDirectory() as folder:
        # Nothing has touched a GPU yet, and forking saves each rank its imports.
        torch.multiprocessing.start_processes(run_rank, (folder,), math.prod(shape), start_method="fork")
