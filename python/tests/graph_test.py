"""Specs with named values and outputs, against numpy and einops."""

from pathlib import Path
from typing import Any

import einops
import heddle
import numpy as np
import pytest
from libraries import JAX, MUTABLE, TORCH, Library, using
from numpy.testing import assert_array_equal
from numpy_test import assert_close, sample, simulated

PARTS = {
    "ops": [
        {"op": "rfft", "as": "spectrum"},
        {"op": "map", "expr": "abs(x)", "as": "magnitude"},
        {"op": "unstack", "from": "input", "axis": 0, "as": ["first", "second"]},
    ],
    "outputs": {"spectrum": {}, "magnitude": {}, "second": {"dtype": "int16"}},
}
SPECTRUM = PARTS | {"input": {"shape": [2, "batch", 8], "dtype": "float32"}}
ROWS = {"shape": ["batch", 8], "dtype": "float32"}
ACCUMULATE = {
    "input": ROWS,
    "operands": {"total": ROWS, "unused": {"shape": [1], "dtype": "float32"}},
    "ops": [{"op": "flip", "from": "total", "axes": [1]}, {"op": "map", "expr": "x + input", "as": "sum"}],
    "outputs": {"sum": {"overwrites": "total"}},
}


def assert_parts(found: dict[str, Any], x: Any) -> None:
    assert list(found) == ["magnitude", "second", "spectrum"]
    assert_close(found["spectrum"], np.fft.rfft(x))
    assert_close(found["magnitude"], np.abs(np.fft.rfft(x)))
    assert_array_equal(found["second"], x[1].astype("int16"), strict=True)


def test_outputs_come_in_a_dict() -> None:
    x = sample((2, 3, 8))
    assert_parts(simulated(SPECTRUM)(x), x)
    given = np.zeros((2, 3, 5), "float32")
    found = simulated(SPECTRUM)(x, out={"magnitude": given})
    assert found["magnitude"] is given
    assert_parts(found, x)


def test_wrong_outputs_are_refused() -> None:
    plan, x = simulated(SPECTRUM), sample((2, 3, 8))
    spectrum = np.zeros((2, 3, 5), "complex64")
    inside = spectrum.reshape(-1).view("float32")[:30].reshape(2, 3, 5)
    for out, cause in [
        (spectrum, "out must be a dict by name"),
        ({"first": x[0]}, "no output 'first', only magnitude, second, spectrum"),
        ({"magnitude": spectrum}, "magnitude has dtype complex64"),
        ({"magnitude": inside, "spectrum": spectrum}, "output 'spectrum' overlaps output 'magnitude'"),
        ({"magnitude": x.reshape(-1)[:30].reshape(2, 3, 5)}, "output 'magnitude' overlaps the input"),
    ]:
        with pytest.raises(heddle.ArgumentError, match=cause):
            plan(x, out=out)
    assert not spectrum.any()


def test_an_output_overwrites_the_array_that_it_names() -> None:
    plan, x, total = simulated(ACCUMULATE), sample((3, 8)), 2 * sample((3, 8))
    expected = total[:, ::-1] + x
    assert plan(x, total=total)["sum"] is total
    assert_array_equal(total, expected)
    with pytest.raises(heddle.ArgumentError, match="operand 'total' is missing"):
        plan(x)
    with pytest.raises(heddle.ArgumentError, match="must be one pointer"):
        plan(x, total=total, out={"sum": x.copy()})
    with pytest.raises(heddle.ArgumentError, match="overlaps the input"):
        plan(total, total=total)
    total.flags.writeable = False
    with pytest.raises(heddle.ArgumentError, match="writable"):
        plan(x, total=total)


def test_apply_takes_a_spec_with_no_input() -> None:
    x = sample((8, 3, 2)).T
    assert_parts(heddle.apply(x, PARTS, backend="sim"), x)
    wide = heddle.apply(
        x, {"ops": [{"op": "map", "expr": "x * g"}], "precision": "float64"}, g=0.1, backend="sim"
    )
    assert_array_equal(wide, x.astype("float64") * 0.1, strict=True)
    whole = {"ops": [{"op": "map", "expr": "i0 + k"}], "scalars": {"k": "int64"}}
    assert heddle.apply(x, whole, k=2**60, backend="sim")[1, 0, 0] == 2**60 + 1
    with pytest.raises(heddle.ArgumentError, match="describes the input itself"):
        heddle.apply(x, SPECTRUM, backend="sim")


def test_apply_describes_the_arrays_of_out() -> None:
    spec = {"ops": [{"op": "map", "expr": "x + total", "as": "sum"}], "outputs": {"sum": {}}}
    x, total, other = sample((3, 8)), np.ones((3, 8), "float16"), np.zeros((8, 3), "int32").T
    heddle.apply(x, spec, total=total, out={"sum": other}, backend="sim")
    assert_array_equal(other, x + 1)
    heddle.apply(x, spec, total=total, out={"sum": total}, backend="sim")
    assert_array_equal(total, x + 1)


@pytest.mark.parametrize(
    ("pattern", "sizes"),
    [
        ("a b c -> a b c r", {"r": 3}),
        ("a b c -> (r a) b (c 2)", {"r": 3}),
        ("a (b d) c -> d 2 a (c r b)", {"r": 2, "d": 3}),
        ("... c -> r ... 1 (c s)", {"r": 2, "s": 2}),
        ("a ... -> (... 3) a", {}),
        ("a b c -> c b a", {}),
    ],
)
def test_repeat_is_that_of_einops(pattern: str, sizes: dict[str, int]) -> None:
    x = np.arange(48, dtype="int32").reshape(2, 6, 4)
    found = heddle.apply(x, [{"op": "repeat", "pattern": pattern, "sizes": sizes}], backend="sim")
    assert_array_equal(found, einops.repeat(x, pattern, **sizes), strict=True)


@pytest.mark.parametrize("fn", ["sum", "mean", "max", "min"])
@pytest.mark.parametrize(
    ("pattern", "sizes"),
    [
        ("b c h w -> b c", {}),
        ("b c h w -> c", {}),
        ("b c h w ->", {}),
        ("b c h w -> w b", {}),
        ("b c h w -> b c () ()", {}),
        ("b c h w -> 1 c 1 1", {}),
        ("b c (h 2) (w 2) -> b c h w", {}),
        ("b c (h p) (w q) -> b (c h w)", {"p": 3, "q": 4}),
        ("b c (2 h) (q w) -> h (b w) c", {"q": 2}),
        ("(b g) c h w -> g (w h)", {"g": 2}),
        ("b ... -> b", {}),
        ("... w -> ...", {}),
        ("b ... w -> (...) b", {}),
        ("b c h w -> w h c b", {}),
    ],
)
def test_reduce_is_that_of_einops(fn: str, pattern: str, sizes: dict[str, int]) -> None:
    x = sample((4, 3, 6, 8))
    found = heddle.apply(x, [{"op": "reduce", "fn": fn, "pattern": pattern, "sizes": sizes}], backend="sim")
    assert_close(found, einops.reduce(x, pattern, fn, **sizes))


@pytest.mark.parametrize("fn", ["max", "min", "argmax", "argmin"])
def test_extremes_treat_ties_and_nans_as_numpy_does(fn: str) -> None:
    x = np.random.default_rng(5).integers(-3, 0, (6, 300)).astype("float32")
    x[1, [170, 40]], x[2, 299], x[3] = np.nan, np.inf, -np.inf
    for axis in (0, 1):
        found = heddle.apply(x, [{"op": fn, "axis": axis}], backend="sim")
        assert_array_equal(found, getattr(np, fn)(x, axis), strict=True)


def test_take_windows_and_their_sums_are_those_of_numpy() -> None:
    x, k = sample((5, 7, 3)), np.array([[9, -1], [0, 2**40], [-30, 6], [3, 3], [3, 4]])
    found = heddle.apply(x, [{"op": "take", "axis": 1, "indices": "k"}], k=k, backend="sim")
    assert_array_equal(found, np.take(x, k % 7, 1), strict=True)

    rows, columns = k[:, :1, None] + np.arange(4)[:, None], k[:, 1:, None] + np.arange(9)
    cut = {"op": "frame", "axes": [0, 1], "length": [4, 9], "starts": "k"}
    windows = heddle.apply(x, [cut], k=k, backend="sim")
    assert_array_equal(windows, x[rows % 5, columns % 7], strict=True)

    total = np.zeros((6, 8, 3), "float32")
    np.add.at(total, (rows % 6, columns % 8), windows)
    add = {"op": "overlap_add", "axes": [0, 1], "n": [6, 8], "starts": "k"}
    assert_array_equal(heddle.apply(windows, [add], k=k, backend="sim"), total, strict=True)


def test_one_stft_and_one_inverse_give_back_signals_of_many_lengths() -> None:
    window = {"op": "map", "expr": "x * sin(pi * i1 / n1) ** 2"}
    pad = {"op": "pad", "axis": 0, "before": 48, "after": 63}
    cut = {"op": "frame", "axis": 0, "length": 64, "hop": 16}
    stft = simulated({"input": {"shape": ["n"], "dtype": "f32"}, "ops": [pad, cut, window, {"op": "rfft"}]})
    add = [{"op": "overlap_add", "axis": 0, "hop": 16}, {"op": "map", "expr": "x / 1.5"}]
    crop = {"op": "slice", "axis": 0, "start": 48, "stop": "48 + n"}
    ops = [{"op": "irfft"}, window, *add, crop]
    istft = simulated({"input": {"shape": ["frames", 33], "dtype": "c64"}, "ops": ops})
    for n in (1, 15, 16, 17, 100, 1001):
        x = sample(n) + 1
        assert_close(istft(stft(x), n=n), x)


def test_lists_and_concatenate_are_those_of_numpy() -> None:
    x, b = sample((2, 3, 4)), sample((2, 5, 4)) + 1
    joined = heddle.apply(x, [{"op": "concatenate", "axis": 1, "with": ["b", "input"]}], b=b, backend="sim")
    assert_array_equal(joined, np.concatenate([x, b, x], 1), strict=True)
    stacked = heddle.apply(x, [{"op": "map", "expr": ["x", "2 * x", "7"], "axis": -2}], backend="sim")
    assert_array_equal(stacked, np.stack([x, 2 * x, np.full_like(x, 7)], -2), strict=True)


def test_the_gated_convolution_is_that_of_numpy() -> None:
    plan = simulated(Path(__file__).parents[2] / "examples/gated_convolution.json")
    rng = np.random.default_rng(1)
    x, pre, post = rng.standard_normal((3, 2, 8, 1024)).astype("float16")
    taps, skip = rng.standard_normal((8, 1024), "float32"), rng.standard_normal((8, 1), "float32")
    found = plan(x, pre=pre, post=post, taps=taps, skip=skip)
    gated = x.astype("float64") * pre
    convolved = np.fft.irfft(np.fft.rfft(gated, 2048) * np.fft.rfft(taps, 2048))[..., :1024]
    np.testing.assert_allclose(found, (convolved + skip * gated) * post, rtol=2e-3, atol=1e-3)


@using(*MUTABLE, *JAX)
def test_each_framework_gets_a_dict(library: Library) -> None:  # noqa: F811
    x = sample((2, 3, 8))
    planar = SPECTRUM | {"outputs": PARTS["outputs"] | {"spectrum": {"planar": True}}}
    found = library.plan(planar)(library.put(x))
    real, imaginary = map(library.get, found.pop("spectrum"))
    assert_parts({name: library.get(y) for name, y in found.items()} | {"spectrum": real + 1j * imaginary}, x)


@using(*TORCH)
def test_autograd_learns_of_an_overwritten_tensor(library: Library) -> None:  # noqa: F811
    x, total = library.put(sample((3, 8))), library.put(sample((3, 8)))
    versions = x._version, total._version
    library.plan(ACCUMULATE)(x, total=total)
    assert (x._version, total._version) == (versions[0], versions[1] + 1)


@using(*JAX)
def test_jax_overwrites_only_what_is_donated(library: Library) -> None:  # noqa: F811
    jax, plan, x = library.module, library.plan(ACCUMULATE), sample((3, 8))
    expected = x[:, ::-1] + x
    on_device = library.put(x)
    assert_array_equal(library.get(plan(on_device, total=on_device)["sum"]), expected)
    twice = jax.jit(lambda y: plan(y + 0.5, total=y + 0.5)["sum"])
    assert_array_equal(library.get(twice(on_device)), expected + 1)
    assert_array_equal(library.get(on_device), x)
    batched = jax.vmap(lambda y: plan(y, total=2 * y)["sum"])(library.put(x[None]))
    assert_array_equal(library.get(batched)[0], expected + x[:, ::-1])

    total = library.put(x) + 0
    address = total.unsafe_buffer_pointer()
    step = jax.jit(lambda y, total: plan(y, total=total)["sum"], donate_argnums=1)
    result = step(on_device, total)
    assert result.unsafe_buffer_pointer() == address
    assert_array_equal(library.get(result), expected)
