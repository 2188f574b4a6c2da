"""Gradients, against those of PyTorch's and JAX's own operators."""

import heddle
import numpy as np
import pytest
from libraries import JAX, TORCH, using
from numpy.testing import assert_allclose
from numpy_test import sample


def reflected(xp, x):
    return x[:, np.pad(np.arange(x.shape[1]), (4, 2), "reflect")]


def windows(xp, x):
    return x[:, np.arange(3)[:, None] * 2 + np.arange(4)]


def mapped(expr):
    return [{"op": "map", "expr": expr}]


def largest(xp, x):
    return xp.amax(x, 1)


# Each has the ops, the dtype of x and h, and its twin. x is [3, 8], h is [8], and s is a real scalar.
JOBS = {
    "filter": (
        [{"op": "fft"}, *mapped("x * h * s"), {"op": "ifft", "norm": "ortho"}],
        "complex64",
        lambda xp, x, h, s: xp.fft.ifft(xp.fft.fft(x) * h * s, norm="ortho"),
    ),
    "even_bins": ([{"op": "rfft", "n": 12}], "float32", lambda xp, x, h, s: xp.fft.rfft(x, 12)),
    "odd_bins": ([{"op": "rfft", "n": 7}], "float32", lambda xp, x, h, s: xp.fft.rfft(x, 7)),
    "even_samples": ([{"op": "irfft"}], "complex64", lambda xp, x, h, s: xp.fft.irfft(x)),
    "odd_samples": ([{"op": "irfft", "n": 11}], "complex64", lambda xp, x, h, s: xp.fft.irfft(x, 11)),
    "reflection": (
        [{"op": "pad", "axis": 1, "before": 4, "after": 2, "mode": "reflect"}, *mapped("x * x")],
        "float32",
        lambda xp, x, h, s: reflected(xp, x) ** 2,
    ),
    "spectrogram": (
        [
            *mapped("x * h"),
            {"op": "frame", "axis": 1, "length": 4, "hop": 2},
            {"op": "rfft"},
            *mapped("log(abs(x) + 2)"),
        ],
        "float32",
        lambda xp, x, h, s: xp.log(xp.abs(xp.fft.rfft(windows(xp, x * h))) + 2),
    ),
    "ties": (
        [*mapped("where(i1 % 3 == 0, s + 9 + 0 * x, x)"), {"op": "max", "axis": 1}],
        "float32",
        lambda xp, x, h, s: largest(
            xp, xp.stack([s + 9 + 0 * x[:, k] if k % 3 == 0 else x[:, k] for k in range(8)], 1)
        ),
    ),
    "phases": (
        mapped("exp(x / 50) * conj(h) * cis(s * angle(x)) / (abs2(h) + 1)"),
        "complex64",
        lambda xp, x, h, s: xp.exp(x / 50) * xp.conj(h) * xp.exp(1j * s * xp.angle(x)) / (xp.abs(h) ** 2 + 1),
    ),
}


def job(library, name):
    ops, dtype, twin = JOBS[name]
    plan = library.plan(
        {
            "input": {"shape": ["batch", 8], "dtype": dtype},
            "operands": {"h": {"shape": [8], "dtype": dtype}},
            "scalars": {"s": "float32"},
            "ops": ops,
        }
    )
    xp = getattr(library.module, "numpy", library.module)
    values = sample((3, 8), dtype), sample((4, 8), dtype)[3], np.float32(0.7)
    return (
        lambda x, h, s: plan(x, h=h, s=s),
        lambda *values: twin(xp, *values),
        [library.put(v) for v in values],
        xp,
    )


def loss_of(function, xp, library):
    def loss(*values):
        y = function(*values)
        weights = library.put(sample(tuple(y.shape), "complex64"))
        return (xp.abs(y * weights + 1) ** 2).sum()

    return loss


def check(library, found, expected):
    for a, b in zip(found, expected, strict=True):
        b = library.get(b)
        assert_allclose(library.get(a), b, atol=2e-4 * max(np.abs(b).max(), 1))


def transforms(library):
    """Both libraries have these, with the same meaning."""
    return getattr(library.module, "func", library.module)


@using(*TORCH, *JAX)
@pytest.mark.parametrize("name", JOBS)
def test_gradients_and_tangents_are_the_library_s_own(library, name):
    ours, theirs, values, xp = job(library, name)
    func = transforms(library)
    check(library, *[func.grad(loss_of(f, xp, library), (0, 1, 2))(*values) for f in (ours, theirs)])
    check(library, *[func.jvp(f, tuple(values), tuple(v * v for v in values)) for f in (ours, theirs)])


@using(*TORCH, *JAX)
@pytest.mark.parametrize("name", ["filter", "spectrogram"])
def test_transformations_nest(library, name):
    ours, theirs, (x, h, s), xp = job(library, name)
    func = transforms(library)
    many = xp.stack([h, 2 * h])

    def nested(f):
        loss = loss_of(f, xp, library)
        slope = lambda h: (xp.abs(func.grad(loss)(x, h, s)) ** 2).sum()  # noqa: E731
        mapped_loss = lambda many: func.vmap(loss, (None, 0, None))(x, many, s).sum()  # noqa: E731
        return [
            func.grad(slope)(h),
            func.jvp(slope, (h,), (h,))[1],
            func.vmap(func.grad(loss, 1), (None, 0, None))(x, many, s),
            func.grad(mapped_loss)(many),
            func.vmap(f, (1, None, None))(xp.stack([x, -x], 1), h, s),
        ]

    if library.module.__name__ == "jax":
        check(library, library.module.jit(lambda: nested(ours))(), nested(theirs))
    else:
        check(library, nested(ours), nested(theirs))


@using(*TORCH, *JAX)
def test_abs_has_no_slope_at_zero(library):
    for dtype in ("float32", "complex64"):
        x = library.put(np.array([0, -2], dtype))
        slope = transforms(library).grad(
            lambda x: heddle.apply(x, mapped("abs(x)"), backend=library.backend).sum()
        )
        assert library.get(slope(x)).tolist() == [0, -1]


@using(*TORCH, *JAX)
def test_indices_that_are_mapped_take_a_launch_each(library):
    x, k = library.put(sample(5)), library.put(np.array([[0, 4], [2, 2], [-1, 1]], "int32"))
    ops = [{"op": "take", "axis": 0, "indices": "k"}]
    take = lambda x, k: heddle.apply(x, ops, k=k, backend=library.backend)  # noqa: E731
    func = transforms(library)
    assert_allclose(library.get(func.vmap(take, (None, 0))(x, k)), sample(5)[library.get(k)])
    counts = func.grad(lambda x: func.vmap(take, (None, 0))(x, k).sum())(x)
    assert library.get(counts).tolist() == [1, 1, 2, 0, 2]


@using(*TORCH, *JAX)
def test_planes_sizes_and_several_outputs(library):
    plan = library.plan(
        {
            "input": {"shape": ["n"], "dtype": "complex64", "planar": True},
            "operands": {"total": {"shape": [], "dtype": "float32"}},
            "ops": [
                {"op": "slice", "axis": 0, "start": "first"},
                {"op": "map", "expr": "real(x) + 2 * imag(x)", "as": "part"},
                {"op": "argmax", "as": "at"},
                {"op": "sum", "from": "part"},
                {"op": "map", "expr": "x + total", "as": "sum"},
            ],
            "outputs": {"at": {"dtype": "int32"}, "part": {}, "sum": {"overwrites": "total"}},
        }
    )
    re, im, total = library.put(sample(4)), library.put(sample(4)), library.put(np.float32(1))
    loss = lambda re, im, total: plan((re, im), total=total * 3, first=1)["sum"]  # noqa: E731
    slopes = transforms(library).grad(loss, (0, 1, 2))(re, im, total)
    assert [library.get(slope).tolist() for slope in slopes] == [[0, 1, 1, 1], [0, 2, 2, 2], 3]


@using(*JAX)
def test_jax_traces_a_scalar_once(library):
    ours, theirs, (x, h, _), _ = job(library, "filter")
    traces = []
    compiled = library.module.jit(lambda s: traces.append(s) or ours(x, h, s))
    check(library, [compiled(0.5), compiled(2.0)], [theirs(x, h, 0.5), theirs(x, h, 2.0)])
    assert len(traces) == 1
    with pytest.raises(
        heddle.ArgumentError, match="scalar 's' is float32, so it cannot be an array of complex64"
    ):
        compiled(1j)


@using(*JAX)
def test_jax_solves_with_a_linear_plan(library):
    jax, b = library.module, library.put(np.complex64([1, 2j, 3]))

    def mapping(expr):
        return lambda x: heddle.apply(x, mapped(expr), backend=library.backend)

    assert_allclose(jax.linear_transpose(mapping("2j * x"), b)(b)[0], 2j * b)
    assert_allclose(jax.scipy.sparse.linalg.cg(mapping("x * (1 + i0)"), b)[0], [1, 1j, 1], atol=1e-4)
    with pytest.raises(heddle.ArgumentError, match="not linear in input"):
        jax.linear_transpose(mapping("x * x"), b)(b)


def test_a_plan_gives_its_adjoint():
    spec = {"input": {"shape": [6], "dtype": "complex64"}, "ops": [{"op": "fft", "n": 8}]}
    y = sample(8, "complex64")
    assert_allclose(heddle.plan(spec, backend="sim").gradient()(y), 8 * np.fft.ifft(y)[:6], atol=1e-5)
    with pytest.raises(heddle.ArgumentError, match='no input, operand or scalar "h"'):
        heddle.plan(spec).gradient("h")
