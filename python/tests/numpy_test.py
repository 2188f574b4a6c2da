"""The binding on the simulator, against numpy and einops."""

import copy
import ctypes
import gc
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import einops
import heddle
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ROWS = {"input": {"shape": ["batch", 16], "dtype": "complex64"}, "ops": [{"op": "fft"}]}
FILTER = {
    "input": {"shape": ["batch", 8], "dtype": "float32"},
    "operands": {"h": {"shape": [8], "dtype": "float32"}},
    "scalars": {"gain": "float32"},
    "ops": [{"op": "map", "expr": "x * h * gain"}],
}


def sample(shape: Any, dtype: Any = "float32") -> Any:
    """Small whole numbers, which every type holds."""
    values = np.random.default_rng(1).integers(0, 100, (2, *np.atleast_1d(shape).astype(int)))
    return np.asarray(values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0], dtype)


def simulated(spec: Any, **options: Any) -> heddle.Plan:
    return heddle.plan(spec, backend="sim", **options)


def assert_close(found: Any, expected: Any) -> None:
    assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


def test_a_spec_is_a_dict_a_text_or_a_path(tmp_path: Path) -> None:
    path = tmp_path / "rows\udcff.json"
    path.write_text(json.dumps(ROWS))
    by_numpy = {"input": {"shape": ("batch", np.int64(16)), "dtype": np.complex64}}
    by_numpy["ops"] = [{"op": "fft", "axes": range(1, 2)}]
    starts = ("", "\ufeff", "// Rows.\n", " /* Rows. */ ", "\n# Rows.\n", "// Rows.\r", "\xa0#\udcff\r\n")
    texts = [start + json.dumps(ROWS) for start in starts]
    x = sample((3, 16), "complex64")
    for spec in (ROWS, *texts, path, str(path), by_numpy):
        y = simulated(spec)(x)
        assert type(y) is np.ndarray and y.dtype == np.complex64
        assert_close(y, np.fft.fft(x))


def test_a_path_may_start_as_a_comment_does(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("#1.json").write_text(json.dumps(ROWS))
    x = sample((3, 16), "complex64")
    for path in ("#1.json", f"/{tmp_path}/#1.json"):
        assert_close(simulated(path)(x), np.fft.fft(x))


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        ([{"op": "transpose", "axes": [2, 0, 1]}], lambda x: x.transpose(2, 0, 1)),
        ([{"op": "reshape", "shape": [4, -1]}, {"op": "transpose"}], lambda x: x.reshape(4, -1).T),
        ([{"op": "flip", "axes": [0, 2]}], lambda x: np.flip(x, (0, 2))),
        ([{"op": "roll", "axis": 1, "shift": -2}], lambda x: np.roll(x, -2, 1)),
        ([{"op": "ifftshift", "axes": [1, 2]}], lambda x: np.fft.ifftshift(x, (1, 2))),
        ([{"op": "slice", "axis": 2, "start": -2, "step": -3}], lambda x: x[..., -2::-3]),
        (
            [{"op": "pad", "axis": 1, "before": 7, "mode": "reflect"}],
            lambda x: np.pad(x, [(0, 0), (7, 0), (0, 0)], "reflect"),
        ),
        ([{"op": "map", "expr": "clip(x - i2, 10, 50)"}], lambda x: np.clip(x - np.arange(12), 10, 50)),
        ([{"op": "fft", "axes": [1, 2], "norm": "ortho"}], lambda x: np.fft.fft2(x, norm="ortho")),
        ([{"op": "rfft", "axis": 0, "n": 7}], lambda x: np.fft.rfft(x, 7, 0)),
        ([{"op": "irfft"}], np.fft.irfft),
    ],
)
def test_ops_give_what_numpy_gives(ops: Any, expected: Any) -> None:
    x = sample((2, 5, 12))
    y = heddle.apply(x, ops, backend="sim")
    assert y.shape == expected(x).shape
    assert_close(y, expected(x))


@pytest.mark.parametrize(
    ("pattern", "sizes"),
    [
        ("b c h w -> b h w c", {}),
        ("b c (h p) (w q) -> b (h w) (p q c)", {"p": 2, "q": 3}),
        ("b ... w -> w () (...) b", {}),
        ("(g b) c h w -> g (w b) 1 (h c)", {"g": 2}),
    ],
)
def test_rearrange_gives_what_einops_gives(pattern: str, sizes: dict[str, int]) -> None:
    x = sample((2, 3, 4, 6), "int16")
    y = heddle.apply(x, [{"op": "rearrange", "pattern": pattern, "sizes": sizes}], backend="sim")
    assert_array_equal(y, einops.rearrange(x, pattern, **sizes), strict=True)


@pytest.mark.parametrize("dtype", list("bBhHiIlLefdFD"))
def test_every_dtype_travels(dtype: str) -> None:
    x = sample((3, 5), dtype)
    assert_array_equal(heddle.apply(x, [{"op": "transpose"}], backend="sim"), x.T, strict=True)


@pytest.mark.parametrize(
    "x",
    [
        sample((6, 8)).T,
        sample((6, 8))[::-2, 1:],
        np.broadcast_to(sample(8), (3, 8)),
        sample((0, 8)),
        sample(()),
        sample(33)[1:],
    ],
    ids=["transposed", "reversed", "broadcast", "empty", "scalar", "unaligned"],
)
def test_apply_takes_any_layout(x: Any) -> None:
    assert_array_equal(heddle.apply(x, [{"op": "map", "expr": "x + 1"}], backend="sim"), x + 1, strict=True)


@pytest.mark.parametrize("value", [-np.inf, np.float32("inf"), np.nan])
def test_padding_may_be_no_finite_number(value: Any) -> None:
    x = sample(4)
    y = heddle.apply(x, [{"op": "pad", "axis": 0, "after": 1, "value": value}], backend="sim")
    assert_array_equal(y, np.pad(x, (0, 1), constant_values=value))


def test_a_number_takes_the_precision_that_a_cast_gives() -> None:
    x = sample(8)
    ops = [{"op": "cast", "dtype": "double"}, {"op": "map", "expr": "x * gain"}]
    assert_array_equal(heddle.apply(x, ops, gain=0.1, backend="sim"), x.astype("float64") * 0.1, strict=True)


def test_apply_takes_operands_scalars_and_out() -> None:
    x, h = sample((3, 8)), sample(8)
    ops = [{"op": "map", "expr": "x * h + bias"}]
    assert_array_equal(heddle.apply(x, ops, h=h, bias=2, backend="sim"), x * h + 2, strict=True)
    assert_array_equal(heddle.apply(x, ops, h=h, bias=2j, backend="sim"), x * h + 2j, strict=True)
    whole = np.full((3, 16), -1, "int32")
    heddle.apply(x, ops, h=h, bias=2, out=whole[:, ::2], backend="sim")
    assert_array_equal(whole[:, ::2], x * h + 2)
    assert_array_equal(whole[:, 1::2], -1)
    flipped = x[::-1].copy()
    assert heddle.apply(x, [{"op": "flip", "axis": 0}], out=x, backend="sim") is x
    assert_array_equal(x, flipped)


def test_apply_remembers_the_latest_plans(monkeypatch: pytest.MonkeyPatch) -> None:
    made = []
    monkeypatch.setattr("heddle._apply.plan", lambda spec, backend: made.append(spec) or simulated(spec))
    monkeypatch.setattr("heddle._apply._plans", heddle._memory.Memory())
    monkeypatch.setattr("heddle._memory._REMEMBERED", 2)
    for count in (1, 2, 1, 3, 1, 2):
        heddle.apply(sample(count), [{"op": "map", "expr": "x * k"}], k=count / 2)
    assert [spec["input"]["shape"][0] for spec in made] == [1, 2, 3, 2]


def test_apply_tells_apart_ops_that_print_alike() -> None:
    x = sample(4, "float64")
    with np.printoptions(precision=2, threshold=2, edgeitems=1):
        for value in (0.501, 0.502):
            ops = [{"op": "pad", "axis": 0, "after": 1, "value": np.array(value)}]
            assert heddle.apply(x, ops, backend="sim")[-1] == value
        x = sample((2, 3, 4, 5))
        for axes in ([0, 1, 2, 3], [0, 2, 1, 3]):
            y = heddle.apply(x, [{"op": "transpose", "axes": np.array(axes)}], backend="sim")
            assert_array_equal(y, x.transpose(axes))


def test_a_value_may_have_a_keyword_s_name() -> None:
    x, h, y = sample((3, 8)), sample(8), np.empty((3, 8), "float32")
    ops = [{"op": "map", "expr": "x * out * backend + named"}]
    assert heddle.apply(x, ops, {"out": h, "backend": 2}, named=1, out=y, backend="sim") is y
    assert_array_equal(y, x * h * 2 + 1)
    scalars = {"backend": "float32", "named": "float32"}
    plan = simulated({**FILTER, "operands": {"out": FILTER["operands"]["h"]}, "scalars": scalars, "ops": ops})
    assert_array_equal(plan(x, values := {"out": h}, backend=3, named=0), x * h * 3)
    assert values["out"] is h
    with pytest.raises(heddle.ArgumentError, match=r'call plan\(x, {"out"'):
        plan(x, out=h, backend=3, named=0)
    with pytest.raises(heddle.ArgumentError, match="'backend' is given twice"):
        plan(x, {"out": h, "backend": 2}, backend=3, named=0)
    with pytest.raises(heddle.ArgumentError, match="only the input goes by position"):
        plan(x, y)


class Bare:
    """An array with nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Unversioned(Bare):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("wrap", [Bare, Unversioned, lambda array: Bare(read_only(array.view()))])
def test_an_array_needs_only_dlpack(wrap: Any) -> None:
    ops = [{"op": "map", "expr": "x * h"}]
    for x in (sample((8, 8)), sample((8, 8)).T, sample((8, 8))[::-1], sample((8, 8), "float64")):
        h, y = sample(8), np.empty((8, 8), "float32")
        heddle.apply(wrap(x), ops, h=wrap(h), out=Bare(y), backend="sim")
        assert_array_equal(y, x * h)


def test_what_dlpack_cannot_lend_is_refused() -> None:
    plan, x, y = simulated(ROWS), sample((3, 16), "complex64"), read_only(np.zeros((3, 16), "complex64"))
    with pytest.raises(heddle.ArgumentError, match="output must be a writable array"):
        plan(Bare(x), out=Bare(y))
    with pytest.raises(heddle.ArgumentError, match="output cannot be shared through DLPack.*readonly"):
        plan(Bare(x), out=Unversioned(y))
    with pytest.raises(heddle.ArgumentError, match="input cannot be shared through DLPack"):
        heddle.apply(Bare(x.astype(object)), ROWS["ops"], out=Bare(x), backend="sim")
    with pytest.raises(heddle.ArgumentError, match="cannot make a new Bare"):
        heddle.apply(Bare(x), ROWS["ops"], backend="sim")
    assert_array_equal(y, 0)


class UnsignedStrides(Unversioned):
    """Gives strides as CuPy 14 does."""

    def __dlpack__(self, stream=None):
        capsule = self.array.__dlpack__()
        find = ctypes.pythonapi.PyCapsule_GetPointer
        find.restype, find.argtypes = ctypes.POINTER(ctypes.c_void_p), [ctypes.py_object, ctypes.c_char_p]
        strides = ctypes.cast(find(capsule, b"dltensor")[4], ctypes.POINTER(ctypes.c_uint64))
        for axis, stride in enumerate(self.array.strides):
            strides[axis] = stride % 2**64 // self.array.itemsize
        return capsule


@pytest.mark.parametrize("dtype", list("behfdD"))
def test_negative_strides_may_come_unsigned(dtype: str) -> None:
    x, y = sample((4, 8), dtype)[::-1, ::-2], np.empty((4, 4), dtype)
    heddle.apply(UnsignedStrides(x), [{"op": "transpose"}], out=UnsignedStrides(y[::-1]), backend="sim")
    assert_array_equal(y[::-1], x.T)
    spec = {
        "input": {"shape": [4, 4], "dtype": x.dtype, "strides": ["pitch", -2]},
        "ops": [{"op": "transpose"}],
    }
    simulated(spec)(UnsignedStrides(x), out=UnsignedStrides(y))
    assert_array_equal(y, x.T)


def test_named_sizes_are_read_off_the_arrays() -> None:
    spec = {
        "input": {"shape": ["rows", "columns"], "dtype": "float32", "strides": ["pitch", 1], "offset": 3},
        "ops": [{"op": "transpose"}],
    }
    plan = simulated(spec)
    for x in (sample((5, 9))[:, :7], sample((1, 4)), sample((0, 4))):
        assert_array_equal(plan(x), x.T, strict=True)
    fixed = simulated({**ROWS, "input": {"shape": ["batch", "n"], "dtype": "c64"}}, sizes={"n": 6.0})
    assert_close(fixed(x := sample((2, 6), "complex64")), np.fft.fft(x))


def test_sizes_are_read_off_expressions() -> None:
    plan = simulated(
        {
            "input": {"shape": ["2 * n + m"], "dtype": "float32"},
            "operands": {"h": {"shape": ["m - 1"], "dtype": "float32"}},
            "ops": [
                {"op": "slice", "axis": 0, "start": "n"},
                {"op": "concatenate", "axis": 0, "with": ["h"]},
            ],
        }
    )
    x, h = sample(14), sample(3)
    assert_array_equal(plan(x, h=h), np.concatenate([x[5:], h]), strict=True)
    with pytest.raises(heddle.ArgumentError, match=r"input has shape \[13\]"):
        plan(x[:13], h=h)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_one_plan_pads_crops_and_rolls_any_length(mode: str) -> None:
    ops = [
        {"op": "pad", "axis": 0, "before": "a", "after": 3, "mode": mode},
        {"op": "roll", "axis": 0, "shift": "s"},
        {"op": "slice", "axis": 0, "start": "first", "stop": "last"},
    ]
    plan = simulated({"input": {"shape": ["n"], "dtype": "float32"}, "ops": ops})
    for n, a, s, first, last in [(1, 4, 1, 0, 99), (2, 9, -30, -8, -1), (40, 0, 4, 4, 36), (37, 5, 0, 9, 3)]:
        x = sample(n)
        expected = np.roll(np.pad(x, (a, 3), mode), s)[first:last]  # type: ignore[call-overload]
        assert_array_equal(plan(x, a=a, s=s, first=first, last=last), expected, strict=True)


def test_planar_arrays_are_pairs() -> None:
    plan = simulated({**ROWS, "input": {**ROWS["input"], "planar": True}, "output": {"planar": True}})
    x = sample((3, 16), "complex64")
    real, imaginary = plan((x.real.copy(), x.imag.copy()))
    assert_close(real + 1j * imaginary, np.fft.fft(x))
    with pytest.raises(heddle.ArgumentError, match="takes a pair"):
        plan(x)


def test_out_is_filled_and_returned() -> None:
    x, h, out = sample((3, 8)), sample(8), np.empty((3, 8), "float32")
    assert simulated(FILTER)(x, h=h, gain=0.5, out=out) is out
    assert_array_equal(out, x * h / 2)
    assert simulated({**FILTER, "in_place": True})(x, h=h, gain=0.5) is x
    assert_array_equal(x, out)


def read_only(array: Any) -> Any:
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": sample((3, 9))}, r"input has shape \[3, 9\], where the spec has \[batch, 8\]"),
        ({"x": sample(8)}, r"input has shape \[8\]"),
        ({"x": sample((3, 8), "float64")}, "input has dtype float64, where the spec has float32"),
        ({"x": sample((3, 8)) > 0}, "input has dtype bool"),
        ({"x": sample((3, 8), ">f4")}, "native byte order"),
        ({"x": sample((8, 3)).T}, r"input has strides \[1, 3\]"),
        ({"x": [[1.0] * 8]}, "input must be an array that supports DLPack, not a list"),
        ({"h": sample(4)}, r"h has shape \[4\]"),
        ({"h": None}, "operand 'h' is missing"),
        ({"gain": None}, "scalar 'gain' is missing"),
        ({"gain": "loud"}, "scalar 'gain' must be a number"),
        ({"gain": 1j}, "cannot take a complex value"),
        ({"gian": 1}, "no operand, scalar or size 'gian'"),
        ({"batch": 4}, r"\[batch, 8\] = \[4, 8\]"),
        ({"out": sample((2, 8))}, r"output has shape \[2, 8\]"),
        ({"out": sample((3, 8), "int32")}, "output has dtype int32"),
        ({"out": read_only(sample((3, 8)))}, "output must be a writable array"),
        ({"x": (shared := sample((3, 8))), "out": shared}, "the output overlaps the input"),
    ],
)
def test_a_mismatch_is_named_and_nothing_is_written(changes: dict[str, Any], message: str) -> None:
    given = {"x": sample((3, 8)), "h": sample(8), "gain": 2, "out": sample((3, 8))} | changes
    values = {name: value for name, value in given.items() if value is not None}
    before = given["out"].copy()
    with pytest.raises(heddle.ArgumentError, match=message):
        simulated(FILTER)(values.pop("x"), **values)
    assert_array_equal(given["out"], before)


def test_a_wrong_request_is_refused(tmp_path: Path) -> None:
    with pytest.raises(heddle.SpecError, match=r"ops\[0\].*fft"):
        heddle.plan({**ROWS, "ops": [{"op": "ftt"}]})
    with pytest.raises(heddle.SpecError, match="cannot hold"):
        heddle.plan({**ROWS, "ops": {1, 2}})
    with pytest.raises(heddle.SpecError, match="width of Python's float"):
        heddle.plan({**ROWS, "output": {"dtype": float}})
    with pytest.raises(heddle.ArgumentError, match="not a list"):
        heddle.plan(ROWS["ops"])
    for size in (2.5, "many", 2**63, float("nan")):
        with pytest.raises(heddle.ArgumentError, match="size 'batch' must be a 64-bit integer"):
            heddle.plan(ROWS, sizes={"batch": size})
    with pytest.raises(heddle.ArgumentError, match="missing.json"):
        heddle.plan(tmp_path / "missing.json")
    with pytest.raises(heddle.ArgumentError, match="not 'cpu'"):
        heddle.plan(ROWS, backend="cpu")
    with pytest.raises(heddle.ArgumentError, match='not on a CUDA device.*backend="sim"'):
        heddle.plan(ROWS)(sample((1, 16), "complex64"))
    with pytest.raises(heddle.ArgumentError, match="as out="):
        simulated({**ROWS, "output": {"strides": [32, 2]}})(sample((2, 16), "complex64"))


@pytest.mark.parametrize(
    ("option", "wrong"),
    [
        ("disk_limit_bytes", ["1G", 0.5, -1, 2**64, float("nan"), float("inf")]),
        ("memory_limit_bytes", [[1], 1j]),
        ("memory_only", ["no", 2, None]),
        ("compile", ["yes"]),
        ("cache_dir", [None, 1, "a\0b", "\ud800"]),
        ("shared_cache_dirs", [None, [1]]),
        ("tuning_file", [False]),
    ],
)
def test_a_wrong_option_is_named(option: str, wrong: list[Any]) -> None:
    for value in wrong:
        with pytest.raises(heddle.ArgumentError, match=f"{option} must be"):
            heddle.Context(**{option: value})


def test_other_wrong_arguments_are_named() -> None:
    for device in ("cpu", "cuda:x", "cuda:-1", 0.5, -2, 2**31, None):
        with pytest.raises(heddle.ArgumentError, match="device must be"):
            simulated(ROWS).prepare(device)
    for sizes in ([3], {0: 3}):
        with pytest.raises(heddle.ArgumentError, match="sizes must be a dict"):
            simulated(ROWS, sizes=sizes)
    with pytest.raises(heddle.ArgumentError, match="the bundle's path must be"):
        heddle.Context().load_bundle(None)


def test_a_call_keeps_no_array() -> None:
    plan, x = simulated(ROWS), sample((2, 16), "complex64")
    gc.disable()
    try:
        before = sys.getrefcount(x)
        y = plan(x)
        assert (sys.getrefcount(x), sys.getrefcount(y)) == (before, before)
    finally:
        gc.enable()


def test_a_copied_model_shares_its_plan() -> None:
    model = {"plan": simulated(ROWS)}
    assert copy.deepcopy(model)["plan"] is model["plan"]


def test_threads_share_a_plan() -> None:
    plan = simulated(ROWS)
    inputs = [sample((batch, 16), "complex64") for batch in range(1, 17)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(plan, inputs), strict=True):
            assert_close(y, np.fft.fft(x))
