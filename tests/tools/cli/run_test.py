"""`heddle run` on files that numpy wrote, with numpy's result as the right one."""

import io
import json
import os
import subprocess

import numpy as np
import pytest

BACKENDS = ["auto", "sim", "reference"]
FILTER = {
    "input": {"shape": ["batch", "n"], "dtype": "complex64"},
    "operands": {"h": {"shape": ["n"], "dtype": "float32"}},
    "scalars": {"gain": "complex64"},
    "ops": [{"op": "fft"}, {"op": "map", "expr": "x * h * gain"}],
}


class Tool:
    def __init__(self, build, folder):
        self.program, self.folder = build / "bin/heddle", folder

    def __call__(self, spec, *arguments, stdin=b"", **environment):
        (self.folder / "spec.json").write_text(json.dumps(spec))
        return subprocess.run(
            [self.program, "run", "spec.json", *arguments],
            input=stdin,
            cwd=self.folder,
            env=os.environ | {"HEDDLE_CACHE_DIR": str(self.folder / "cache")} | environment,
            capture_output=True,
            check=False,
        )

    def save(self, name, array, version=None):
        with (self.folder / name).open("wb") as file:
            np.lib.format.write_array(file, array, version)
        return name

    def result(self, spec, x, *arguments, version=None):
        done = self(spec, "--input", self.save("x.npy", x, version), "--output", "y.npy", *arguments)
        assert done.returncode == 0, done.stderr
        return np.load(self.folder / "y.npy")

    def refusal(self, spec, *arguments, status=2, **environment):
        done = self(spec, "--output", "refused.npy", *arguments, **environment)
        assert (done.returncode, done.stdout) == (status, b""), done.stderr
        assert not (self.folder / "refused.npy").exists()
        return done.stderr.decode()

    def cache_files(self):
        return {path for path in (self.folder / "cache").rglob("*") if path.is_file()}


@pytest.fixture
def tool(build, tmp_path):
    return Tool(build, tmp_path)


def random(shape, dtype):
    real, imaginary = np.random.default_rng(0).uniform(0, 100, (2, *shape))
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def transpose_of(shape, dtype, **layout):
    return {"input": {"shape": shape, "dtype": dtype, **layout}, "ops": [{"op": "transpose"}]}


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual - expected) <= 1e-6 * np.linalg.norm(expected)


@pytest.mark.parametrize("backend", BACKENDS)
def test_operands_scalars_and_sizes_read_off_the_files(tool, backend):
    x, h = random((3, 60), "c8"), random((60,), "f4")
    arguments = ["--input", "h=" + tool.save("h.npy", h), "--set", "gain=1-2j", "--backend", backend]
    y = tool.result(FILTER, x, *arguments, "--verify")
    assert y.dtype == np.complex64
    assert_close(y, np.fft.fft(x.astype("c16")) * h * (1 - 2j))


def test_only_a_size_that_must_be_fixed_compiles_anew(tool):
    spec = {"input": FILTER["input"], "ops": [{"op": "fft"}]}
    tool.result(spec, random((4, 64), "c8"))
    first = tool.cache_files()
    assert first
    tool.result(spec, random((12, 64), "c8"))
    assert tool.cache_files() == first
    tool.result(spec, random((4, 32), "c8"))
    assert tool.cache_files() > first


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["u1", ">i2", "<u8", ">f2", ">f8", "<c8", ">c16"])
def test_every_form_of_npy(tool, version, order, dtype):
    x = np.asarray(random((2, 3, 4), dtype), order=order)
    y = tool.result(transpose_of([2, 3, 4], x.dtype.name), x, "--backend", "reference", version=version)
    assert y.dtype.name == x.dtype.name
    assert np.array_equal(y, x.T)


@pytest.mark.parametrize("shape", [(), (0, 3), (1,)])
def test_scalar_and_empty_arrays(tool, shape):
    x = random(shape, "f4")
    assert np.array_equal(tool.result(transpose_of(list(shape), "float32"), x, "--verify"), x.T)


def test_bool_files_and_an_int64_scalar(tool):
    spec = {
        "input": {"shape": [2], "dtype": "bool"},
        "scalars": {"k": "int64"},
        "ops": [{"op": "map", "expr": "k - x"}],
    }
    x, k = np.array([True, False]), 2**62 + 1
    assert tool.result(spec, x, "--set", f"k={k}").tolist() == [k - 1, k]
    truths = tool.result(spec | {"output": {"dtype": "bool"}}, x, "--set", "k=1")
    np.testing.assert_array_equal(truths, ~x, strict=True)
    for value in ("0.5", str(2**63)):
        assert b"scalar 'k' is int64" in tool(spec, "--set", f"k={value}").stderr


def test_bfloat16_travels_as_uint16(tool):
    spec = {"input": {"shape": [2], "dtype": "bfloat16"}, "ops": [{"op": "map", "expr": "2 * x"}]}
    bits = np.array([0x3F80, 0xC040], "u2")
    assert tool.result(spec, bits).tolist() == [2, -6]
    assert tool.result(spec | {"output": {"dtype": "bfloat16"}}, bits).tolist() == [0x4000, 0xC0C0]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "spec",
    [
        transpose_of([5, 7], "complex64", strides=[-1, 6], offset=4),
        transpose_of([5, 7], "complex64", planar=True) | {"output": {"strides": [11, 2], "offset": 3}},
        transpose_of([5, 7], "complex64") | {"in_place": True},
    ],
    ids=["strided", "planar", "in_place"],
)
def test_a_file_holds_the_logical_array(tool, spec, backend):
    x = random((5, 7), "c8")
    assert np.array_equal(tool.result(spec, x, "--backend", backend, "--verify"), x.T)


def test_arrays_go_through_pipes(tool):
    x = random((2, 3), "i4")
    stdin = (tool.folder / tool.save("x.npy", x)).read_bytes()
    done = tool(transpose_of(["a", "b"], "int32"), "--input", "-", "--output", "-", stdin=stdin)
    assert np.array_equal(np.load(io.BytesIO(done.stdout)), x.T)


def test_random_data_follows_the_seed(tool):
    def output(seed):
        return tool(transpose_of([4, 4], "float32"), "--seed", seed, "--output", "-").stdout

    assert output("5") == output("5") != output("6")


def test_it_says_where_it_ran(tool):
    done = tool(transpose_of([4, 4], "float32"), "--arch", "sm_75", "--backend", "sim", "--verify")
    assert done.stdout.startswith(b"output: [4, 4] float32\nverified: 16 elements right")
    assert b"sm_75 on the simulator" in done.stderr
    assert b"compiled 1 kernel with NVRTC" in done.stderr


def test_without_nvrtc_only_the_simulator_asked_for_by_name_runs(tool):
    spec = transpose_of([4, 4], "float32")
    assert "NVRTC" in tool.refusal(spec, status=1, HEDDLE_NVRTC="/hidden")
    done = tool(spec, "--backend", "sim", "--verify", HEDDLE_NVRTC="/hidden")
    assert done.returncode == 0
    assert b"compiled nothing" in done.stderr


def test_files_that_do_not_fit_are_refused_by_name(tool):
    x, h = tool.save("x.npy", random((3, 8), "c8")), tool.save("h.npy", random((8,), "f4"))
    (tool.folder / "cut.npy").write_bytes((tool.folder / x).read_bytes()[:-1])
    np.savez(tool.folder / "both.npz", np.zeros(1))

    def refusal(*inputs):
        return tool.refusal(FILTER, "--set", "gain=1", *(f"--input={given}" for given in inputs))

    assert "'cut.npy': it is truncated" in refusal("cut.npy", f"h={h}")
    assert "'both.npz': it is an .npz archive" in refusal("both.npz")
    assert "'spec.json': it is not a .npy file" in refusal("spec.json")
    assert "cannot read 'none.npy'" in refusal("none.npy")
    assert "'wide.npy': it holds [3, 8] complex128" in refusal(tool.save("wide.npy", random((3, 8), "c16")))
    assert "'long.npy': it holds [9]" in refusal(x, "h=" + tool.save("long.npy", random((9,), "f4")))
    assert "'words.npy': its type" in refusal(tool.save("words.npy", np.zeros((3, 8), "U2")))
    assert "operand 'h' is missing" in refusal(x)
    assert "no operand 'g'" in refusal(x, f"g={h}")
    assert "'input' twice" in refusal(x, h)


def test_missing_values_are_named(tool):
    assert "--set n=VALUE" in tool.refusal(FILTER, "--set", "batch=2", "--set", "gain=1")
    assert "--set batch=VALUE" in tool.refusal(FILTER, "--set", "n=8", "--set", "gain=1")
    assert "--set gain=VALUE" in tool.refusal(FILTER, "--set", "n=8", "--set", "batch=2")


def test_a_run_beyond_the_host_memory_is_refused_at_once(tool):
    assert "GiB of host memory" in tool.refusal(transpose_of([2**24, 2**24], "int8"), status=1)


@pytest.mark.parametrize("backend", ["reference", "sim"])
def test_each_output_goes_to_its_own_file(tool, backend):
    rows = {"shape": ["batch", 12], "dtype": "complex64"}
    spec = {
        "input": rows,
        "operands": {"b": rows, "total": rows, "unused": {"shape": [1], "dtype": "int8"}},
        "ops": [
            {"op": "fft", "from": "b", "as": "fb"},
            {"op": "fft", "from": "input"},
            {"op": "map", "expr": "x * conj(fb)"},
            {"op": "ifft", "as": "lags"},
            {"op": "map", "expr": "x + total", "as": "sum"},
            {"op": "map", "from": "lags", "expr": ["real(x)", "imag(x)"], "axis": 0, "as": "parts"},
        ],
        "outputs": {"sum": {"overwrites": "total"}, "parts": {}},
    }
    x, b, total = random((3, 5, 12), "complex64")
    inputs = [
        f"--input={name}={tool.save(name, y)}" for name, y in {"input": x, "b": b, "total": total}.items()
    ]
    done = tool(spec, *inputs, "-o", "sum=total", "-o", "parts=parts", "--backend", backend, "--verify")
    assert done.returncode == 0, done.stderr
    lags = np.fft.ifft(np.fft.fft(x) * np.conj(np.fft.fft(b)))
    tolerance = 1e-5 * np.abs(lags).max()
    assert np.allclose(np.load(tool.folder / "total"), total + lags, atol=tolerance)
    assert np.allclose(np.load(tool.folder / "parts"), np.stack([lags.real, lags.imag]), atol=tolerance)
