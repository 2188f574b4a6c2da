"""Checks plans on JAX's host devices. Usage: jax_ranks.py MESH auto|explicit"""

import math
import re
import sys

import heddle
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from sharded_jobs import JOBS, arrays, check_close, runner

shape = tuple(map(int, sys.argv[1].split(",")))
mode = sys.argv[2]
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", math.prod(shape))
jax.config.update("jax_enable_x64", True)
names = ("p", "q")[: len(shape)]
mesh = jax.make_mesh(shape, names, axis_types=(getattr(AxisType, mode.title()),) * len(shape))


def spread(array, *axes):
    return jax.device_put(array, NamedSharding(mesh, PartitionSpec(*axes)))


def count(collective, compiled):
    return len(re.findall(rf" {collective}(-start)?\(", compiled.as_text()))


def loss_of(run):
    return lambda x, h: (abs(run(x, h)) ** 2).sum()


def check_job(name, job):
    x, h, coordinates = arrays()
    run = runner(job, "sim")
    given = spread(x, *names), spread(h)
    compiled = jax.jit(run).lower(*given).compile()
    result = compiled(*given)
    check_close(result, job.reference(np, x, h, coordinates))
    assert count("all-gather", compiled) == 0
    assert result.sharding.is_fully_replicated == (name == "power")
    # The 6 bins of a half spectrum cannot be an axis that 4 ranks share in JAX.
    is_uneven = name == "grid" and shape[1:] == (4,)
    assert count("all-to-all", compiled) == job.exchanges * len(shape) + is_uneven
    assert count("all-reduce", compiled) == (len(shape) if name == "power" else 0)

    expected = jax.grad(loss_of(lambda x, h: job.reference(jnp, x, h, coordinates)), (0, 1))(x, h)
    with jax.set_mesh(mesh):
        compiled = jax.jit(jax.grad(loss_of(run))).lower(*given).compile()
        gradient = compiled(*given)
        if job.has_filter:
            check_close(jax.jit(jax.grad(loss_of(run), 1))(*given), expected[1])
    check_close(gradient, expected[0])
    assert count("all-gather", compiled) == 0
    assert is_uneven or count("all-to-all", compiled) == 2 * job.exchanges * len(shape)
    assert gradient.sharding.is_equivalent_to(given[0].sharding, 3)


def check_other_calls():
    x = arrays()[0]
    given = spread(x, names)
    result = heddle.fuse(lambda x: np.fft.fftn(x), backend="sim")(given)
    check_close(result, np.fft.fftn(x))
    assert not result.sharding.is_fully_replicated
    real, imaginary = heddle.apply(given, {"ops": [{"op": "fft"}], "output": {"planar": True}}, backend="sim")
    check_close(real + 1j * imaginary, np.fft.fft(x))
    assert real.sharding.is_equivalent_to(given.sharding, 3)
    result = jax.jit(jax.vmap(lambda plane: heddle.apply(plane, [{"op": "fft2"}], backend="sim"), 2, 2))(
        given
    )
    check_close(result, np.fft.fft2(x, axes=(0, 1)))
    rows = heddle.plan(
        {"input": {"shape": x.shape, "dtype": "float64"}, "ops": [{"op": "fft"}], "output": {"planar": True}},
        backend="sim",
    )
    assert (
        count("all-gather", jax.jit(lambda x: rows(x), in_shardings=given.sharding).lower(x).compile()) == 0
    )
    with pytest.raises(
        (heddle.ArgumentError, jax.errors.JaxRuntimeError),
        match=r"ops\[0\] \(fft\): it needs the whole of axis 0",
    ):
        heddle.apply(spread(x.ravel(), names), [{"op": "fft"}], backend="sim")


def check_training():
    """A sharded batch and a replicated filter, whose gradient every device adds to."""
    random = np.random.default_rng(2)
    x, w = random.normal(size=(24, 16)), random.normal(size=9)
    given = spread(x, names), spread(w)
    ops = [{"op": "rfft"}, {"op": "map", "expr": "x * w"}, {"op": "irfft"}]

    def layer(x, w):
        return heddle.apply(x, ops, w=w, backend="sim")

    def planar_layer(x, w):
        return heddle.apply(x, {"ops": ops[:2], "output": {"planar": True}}, w=w, backend="sim")[0]

    references = {
        layer: lambda x, w: jnp.fft.irfft(jnp.fft.rfft(x) * w),
        planar_layer: lambda x, w: (jnp.fft.rfft(x) * w).real,
    }
    for run, reference in references.items():
        rows = PartitionSpec(names)
        by_hand = jax.shard_map(run, mesh=mesh, in_specs=(rows, PartitionSpec()), out_specs=rows)
        expected = jax.grad(loss_of(reference), (0, 1))(x, w)
        for way in run, by_hand:
            with jax.set_mesh(mesh):
                check_close(jax.jit(way)(*given), reference(x, w))
                compiled = jax.jit(jax.grad(loss_of(way), (0, 1))).lower(*given).compile()
            assert count("all-gather", compiled) == count("all-to-all", compiled) == 0
            for found, wanted in zip(compiled(*given), expected, strict=True):
                check_close(found, wanted)
    check_close(
        jax.jit(jax.vmap(jax.grad(loss_of(layer)), (0, None)))(*given),
        jax.grad(loss_of(references[layer]))(x, w),
    )
    if len(shape) > 1 and mode == "auto":
        partly = jax.shard_map(
            layer,
            mesh=mesh,
            in_specs=(PartitionSpec("p"), PartitionSpec()),
            out_specs=PartitionSpec("p"),
            axis_names={"p"},
        )
        with pytest.raises(heddle.ArgumentError, match="and 'q' is not"):
            jax.jit(partly)(*given)


check_training()
for name, job in JOBS.items():
    print(name)
    check_job(name, job)
check_other_calls()
