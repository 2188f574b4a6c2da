"""`heddle.fuse`, against numpy."""

import collections
import functools
import random

import heddle
import numpy as np
import pytest
from libraries import JAX, MUTABLE, TORCH, using
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from random_programs import random_program


def fuse(function, **options):
    return heddle.fuse(function, backend="sim", **options)


def normal(*shape, dtype="float32"):
    parts = np.random.default_rng(len(shape) + sum(shape)).normal(size=(2, *shape))
    return np.asarray(parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0], dtype)


def assert_same(found, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
        return
    assert found.shape == expected.shape
    assert found.dtype == expected.dtype or expected.dtype == "uint64"
    tolerance = 4e-5 if expected.dtype.kind in "fc" else 0
    assert_allclose(found, expected, rtol=0, atol=tolerance * max(np.abs(expected).max(initial=0), 1))


def spectrogram(x, window, floor=1e-3):
    frames = sliding_window_view(x, window.size, axis=-1)[:, ::4]
    power = np.abs(np.fft.rfft((frames - frames.mean(-1, keepdims=True)) * window)) ** 2
    return np.log10(np.maximum(power, floor)).swapaxes(1, 2)


FUNCTIONS = {
    "indexing": lambda x: (
        x[1],
        x[..., None, ::-2],
        x[-1, 1:, 2],
        x[:, [2, 0, -1]],
        x[0, :, np.eye(2, dtype=int)],
    ),
    "computed_indices": lambda x: x.reshape(-1)[x.argmax(2) * 2],
    "einsum": lambda x: (
        np.einsum("abc,dbc", x, x),
        np.einsum("...b,b->b...", x, x[0, 0]),
        x @ x[0].T,
        x[0, 0] @ x.mT,
    ),
    "pads": lambda x: [np.pad(x, ((0, 1), (2, 0), (3, 3)), mode) for mode in ("edge", "wrap", "reflect")],
    "constant_pad": lambda x: np.pad(x, 1, constant_values=-1.5),
    "joins": lambda x: (
        np.stack([x, 2 * x], -2),
        np.concatenate([x, np.sin(x), x > 0], 1),
        np.hstack([x, x]),
        np.vstack([x[0, 0], x[1]]),
    ),
    "splits": lambda x: (*np.split(x, 2, 1), *np.split(x, [1, 4], -1), *np.unstack(x), np.diff(x, 2)),
    "repeats": lambda x: (
        np.tile(x, (2, 1)),
        x.repeat(2, 1),
        np.broadcast_to(x[:, :1], (2, 3, 4, 5)),
        np.roll(x, (1, 7), (0, 2)),
        np.roll(x, 3),
    ),
    "moments": lambda x: (
        x.var(1, ddof=1),
        x.std(),
        np.linalg.norm(x, axis=0),
        np.add.reduce(x),
        (x > 1).any(0),
        np.all(x < 2, (1, 2)),
    ),
    "transforms": lambda x: (
        np.fft.irfft2(np.fft.rfft2(x, (3, 8), norm="ortho")),
        np.fft.hfft(x, 7, 1),
        np.fft.ifftshift(np.fft.ifftn(x)),
    ),
    "constants": lambda x: (
        x * np.hanning(5),
        x * np.float32(2) + np.ones(5, "float32"),
        np.exp(-2j * np.pi * x),
        np.full_like(x, np.inf) > x,
    ),
    "casts": lambda x: (
        (x * 90).astype("int32").astype("int8"),
        x.astype("float16"),
        x.astype("complex128"),
        x.astype(bool),
        np.round(x, 1),
    ),
    "integers": lambda x: (
        lambda k: (k * k + 100, -k, k << 3, ~k, abs(k) // 3 % 5, k**3, (k > 0) ^ (k < 9), ~(k > 0))
    )((x * 40).astype("int8")),
    "in_place": lambda x: x.copy().__iadd__(1).__imul__(np.ones(5)),
    "unchanged": lambda x: (x, x.T.T, x.copy()),
    "array_api": lambda x: (xp := x.__array_namespace__()).concat(
        [xp.permute_dims(xp.pow(x, 2), (0, 1, 2)), xp.astype(x, xp.float64)]
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_results_are_numpy_s(name):
    x = normal(3, 4, 5)
    assert_same(fuse(FUNCTIONS[name])(x), FUNCTIONS[name](x))


@pytest.mark.parametrize("seed", range(120))
def test_random_programs(seed):
    program, arrays, text = random_program(random.Random(seed))
    print(text)
    assert_same(fuse(program)(*arrays), program(*arrays))


def test_the_spec_reads_as_the_function_does():
    assert fuse(spectrogram, launch_axes={"x": {0: "batch", 1: "n"}}).spec(
        normal(2, 64), normal(16), 0.5
    ) == {
        "name": "spectrogram",
        "input": {"shape": ["batch", "n"], "dtype": "float32"},
        "operands": {"window": {"shape": [16], "dtype": "float32"}},
        "scalars": {"floor": "float64"},
        "precision": "float32",
        "ops": [
            {"op": "frame", "axis": 1, "length": 16, "hop": 4, "as": "v1"},
            {"op": "reduce", "fn": "mean", "axes": [2], "keepdims": True},
            {"op": "map", "expr": "(v1 - x) * window"},
            {"op": "rfft", "axes": [2]},
            {"op": "map", "expr": "log10(max(abs2(x), floor))"},
            {"op": "transpose", "axes": [0, 2, 1]},
        ],
        "output": {"dtype": "float32"},
    }


def test_one_trace_serves_launch_axes_and_floats():
    traces = []

    def function(x, gain, stride=1):
        traces.append(x)
        return (x[:, 1::stride] * gain).sum(1) / x.shape[1]

    fused = fuse(function, launch_axes={"x": {0: "rows", 1: "columns"}})
    for x, gain in ((normal(3, 9), 0.5), (normal(1, 40), 2.0), (normal(7, 2), 3.0)):
        assert_same(fused(x, gain), (x[:, 1:] * gain).sum(1) / x.shape[1])
    assert len(traces) == 1
    x = normal(6, 9)[::2, ::-1]
    assert_same(fused(x, gain=1.0, stride=2), x[:, 1::2].sum(1) / 9)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a, b: x * (b - a) / (1 - a / b) ** 0.01,
        lambda x, a, b: x * np.exp(2j * np.pi * (b - a) * 0.123 * np.arange(5) * 1e5),
        lambda x, a, b: (
            (np.full_like(x, 0.1) > 0.1) * np.hanning(5) + ((x * 0 + 0.1).astype("float16") == 0.1).sum()
        ),
        lambda x, a, b: x.argmax(1) + 1700000000 > 1700000001.5,
        lambda x, a, b: x * (x.shape[0] - 7) * -x.shape[0] / np.float32(2) * x.shape[0] ** -0.5,
        lambda x, a, b: x[[0, -3]] + fuse(lambda y: np.sinc(y) + np.arccos(y / 9))(x[0]),
        lambda x, a, b: x.astype("float32").__iadd__(x.sum().__add__(1)),
    ],
)
def test_python_s_numbers_and_wide_integers_keep_their_digits(function):
    arguments = normal(3, 5), 1.7e9, 1.7e9 + 1
    assert_same(fuse(function, launch_axes={"x": {0: "rows"}})(*arguments), function(*arguments))


def test_a_launch_refuses_an_index_that_is_out_of_range():
    with pytest.raises(heddle.ArgumentError, match="is negative, where rows is 3"):
        fuse(lambda x: x[[0, 3]], launch_axes={"x": {0: "rows"}})(normal(3))


@using(*TORCH)
def test_a_tensor_that_comes_of_a_parameter_is_not_frozen(library):
    weight = library.put(normal(3)).requires_grad_()
    with pytest.raises(heddle.TraceError, match="pass it as an argument"):
        heddle.fuse(lambda x: x * weight.exp(), backend=library.backend)(library.put(normal(3)))
    heddle.fuse(lambda x: x * weight, backend=library.backend)(library.put(normal(3))).sum().backward()
    assert_same(library.get(weight.grad), normal(3))


def test_results_keep_their_structure():
    pair = collections.namedtuple("pair", "low high")
    result = fuse(lambda x: {"ends": pair(x.min(), x.max()), "count": x.size})(normal(9))
    assert result["count"] == 9 and result["ends"].high == normal(9).max()


class Scaler:
    spec = "an attribute, which must not hide the method"

    def __call__(self, x):
        return x * 2


@pytest.mark.parametrize(
    ("function", "name"),
    [(Scaler(), "Scaler"), (functools.partial(spectrogram, window=np.ones(4)), "spectrogram")],
)
def test_any_callable_has_a_name(function, name):
    assert fuse(function).spec(normal(2, 8))["name"] == name
    with pytest.raises(heddle.ArgumentError, match=f"{name} was given no array"):
        fuse(function)(3)


def test_constants_are_operands():
    fused = fuse(lambda x: x * np.arange(4, dtype="float32"))
    ((name, constant),) = fused.constants(normal(4)).items()
    assert_same(
        heddle.plan(fused.spec(normal(4)), backend="sim")(normal(4), {name: constant}), fused(normal(4))
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "a branch cannot depend on an array's values"),
        (lambda x: np.sort(x), "numpy.sort cannot be traced"),
        (lambda x: np.sum(x, where=x > 0), "numpy.sum cannot be traced with these arguments"),
        (lambda x: x[x > 0], "a mask would make the shape depend on values"),
        (lambda x: np.asarray(x), "with no asarray"),
        (lambda x: x + x.T, "the shapes .batch, 5. and .5, batch. do not broadcast"),
        (lambda x: np.fft.fft(x, axis=0), "fft needs the extent of axis 0"),
        (lambda x: x if x.shape[0] > 1 else -x, "the value of the size batch"),
        (lambda x: x if x.shape[0] in {3, 4} else -x, "the value of the size batch"),
        (lambda x: x.reshape(-1, order="F"), "reshape cannot be traced with these arguments"),
        (lambda x: x[:, 5], "index 5 is out of range"),
        (lambda x: x.__imul__(2), "an argument cannot be changed in place"),
        (lambda x: (y := -x)[0].__imul__(2) + y, "changed in place under another name"),
        (lambda x: x.cumsum(), "no attribute 'cumsum'"),
    ],
)
def test_errors_name_the_user_s_line(function, message):
    with pytest.raises(
        heddle.TraceError, match=rf"fuse_test.py:{function.__code__.co_firstlineno}: .*{message}"
    ):
        fuse(function, launch_axes={"x": {0: "batch"}})(normal(3, 5))


@using(*MUTABLE, *JAX)
def test_any_library_s_arrays(library):
    def function(x, window):
        return spectrogram(x * np.linspace(0, 1, 64, dtype="float32"), window)

    arrays = normal(2, 64), normal(16)
    fused = heddle.fuse(function, backend=library.backend)
    for _ in range(2):
        assert_allclose(library.get(fused(*map(library.put, arrays))), function(*arrays), atol=1e-3)


@using(*TORCH, *JAX)
def test_gradients_flow_under_compilers(library):
    fused = heddle.fuse(
        lambda x: (np.abs(np.fft.fft(x * np.float32([1, 2, 0]))) ** 2).sum(), backend=library.backend
    )
    x = library.put(np.float32([1, 1, 1]))
    if library.module.__name__ == "jax":
        slope = library.module.jit(library.module.grad(fused))(x)
    else:
        compiled = library.module.compile(lambda x: fused(x), fullgraph=True, backend="aot_eager")
        (slope,) = library.module.autograd.grad(compiled(x.requires_grad_()), x)
    assert_allclose(library.get(slope), [6, 24, 0], atol=1e-4)
    assert library.get(fused(x)) == pytest.approx(15)
