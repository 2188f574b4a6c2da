"""PyTorch, CuPy and JAX: on the GPU, and with host arrays on the simulator."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import heddle
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from numpy_test import FILTER, ROWS, assert_close, sample


@dataclass
class Library:
    module: Any
    backend: Any
    put: Callable[[Any], Any]
    get: Callable[[Any], Any]

    def plan(self, spec: Any) -> heddle.Plan:
        return heddle.plan(spec, backend=self.backend)


@pytest.fixture
def library(request: pytest.FixtureRequest) -> Library:
    name, backend = request.param.split("-")
    if backend == "gpu" and not Path("/dev/nvidiactl").exists():
        pytest.skip("no GPU")
    module = pytest.importorskip(name)
    device = "cuda" if backend == "gpu" else "cpu"
    if name == "torch":
        return Library(module, backend, lambda x: module.tensor(x, device=device), lambda y: y.cpu().numpy())
    if name == "cupy":
        return Library(module, backend, module.array, module.asnumpy)
    return Library(module, backend, lambda x: module.device_put(x, module.devices(device)[0]), np.asarray)


def using(*names: str) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("library", names, indirect=True)


TORCH = ("torch-sim", "torch-gpu")
JAX = ("jax-sim", "jax-gpu")
MUTABLE = (*TORCH, "cupy-gpu")


@using(*MUTABLE, *JAX)
def test_the_result_is_an_array_like_the_input(library: Library) -> None:
    plan = library.plan(ROWS)
    for batch in (3, 200, 0):
        x = sample((batch, 16), "complex64")
        array = library.put(x)
        y = plan(array)
        assert (type(y), y.device, y.dtype, tuple(y.shape)) == (
            type(array),
            array.device,
            array.dtype,
            x.shape,
        )
        if batch > 0:
            assert_close(library.get(y), np.fft.fft(x))


@using(*MUTABLE, *JAX)
def test_operands_scalars_and_planes(library: Library) -> None:
    x, h = sample((3, 8)), sample(8)
    plan = library.plan(FILTER)
    for gain in (0.5, 3):
        assert_array_equal(library.get(plan(library.put(x), h=library.put(h), gain=gain)), x * h * gain)
    z = sample((3, 16), "complex64")
    planar = {**ROWS, "input": {**ROWS["input"], "planar": True, "offset": 4}, "output": {"planar": True}}
    real, imaginary = library.plan(planar)((library.put(z.real.copy()), library.put(z.imag.copy())))
    assert_close(library.get(real) + 1j * library.get(imaginary), np.fft.fft(z))


@using(*MUTABLE, *JAX)
def test_apply_with_a_workspace(library: Library) -> None:
    x = sample((300, 300))
    y = heddle.apply(
        library.put(x), [{"op": "rfft2"}, {"op": "map", "expr": "abs(x)"}], backend=library.backend
    )
    assert_close(library.get(y), np.abs(np.fft.rfft2(x)))


@using(*MUTABLE, *JAX)
def test_mismatches_are_named(library: Library) -> None:
    plan = library.plan(ROWS)
    with pytest.raises(heddle.ArgumentError, match=r"input has shape \[3, 8\]"):
        plan(library.put(sample((3, 8), "complex64")))
    with pytest.raises(heddle.ArgumentError, match="input has dtype float32"):
        plan(library.put(sample((3, 16))))


@using(*MUTABLE)
def test_views_are_used_where_they_lie(library: Library) -> None:
    x = sample((6, 10))
    array, whole = library.put(x), library.put(np.zeros((9, 12), "float32"))
    out = whole[:, ::2]
    assert heddle.apply(array.T[1:], [{"op": "flip", "axis": 1}], out=out, backend=library.backend) is out
    assert_array_equal(library.get(whole)[:, ::2], x.T[1:, ::-1])
    assert_array_equal(library.get(whole)[:, 1::2], 0)
    with pytest.raises(heddle.ArgumentError, match=r"input has strides \[1, 3\]"):
        library.plan(ROWS)(library.put(sample((16, 3), "complex64")).T)
    with pytest.raises(heddle.ArgumentError, match="h is a ndarray of another library"):
        library.plan(FILTER)(library.put(sample((3, 8))), h=sample(8), gain=1)


@using(*TORCH)
def test_torch_s_lazy_tensors_and_gradients_are_refused(library: Library) -> None:
    plan, x = library.plan(ROWS), library.put(sample((3, 16), "complex64"))
    with pytest.raises(heddle.ArgumentError, match="resolve_conj"):
        plan(x.conj())
    with pytest.raises(heddle.ArgumentError, match="requires a gradient"):
        plan(x.requires_grad_())
    with library.module.no_grad():
        assert_close(library.get(plan(x)), np.fft.fft(library.get(x.detach())))


@using(*TORCH, *JAX)
def test_bfloat16(library: Library) -> None:
    x = sample((3, 5))
    ops = [{"op": "transpose"}, {"op": "cast", "dtype": "bfloat16"}]
    narrow = heddle.apply(library.put(x), ops, backend=library.backend)
    assert "bfloat16" in str(narrow.dtype)
    wide = heddle.apply(narrow, [{"op": "cast", "dtype": "float32"}], backend=library.backend)
    assert_array_equal(library.get(wide), x.T)


@using("torch-gpu")
def test_torch_devices_must_suit_the_plan(library: Library) -> None:
    x, h = library.put(sample((3, 8))), library.put(sample(8))
    with pytest.raises(heddle.ArgumentError, match="h is not on a CUDA device"):
        library.plan(FILTER)(x, h=h.cpu(), gain=1)
    with pytest.raises(heddle.ArgumentError, match="input must be in host memory"):
        heddle.plan(FILTER, backend="sim")(x, h=h, gain=1)


# A graph records only what is launched on the stream under capture, so these show which stream is used.
@using("torch-gpu")
def test_torch_s_current_stream_is_used(library: Library) -> None:
    torch, x = library.module, sample((3, 16), "complex64")
    plan, array = library.plan(ROWS), library.put(0 * x)
    plan.prepare()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = plan(array)
    array.copy_(library.put(x))
    graph.replay()
    assert_close(library.get(y), np.fft.fft(x))


@using("cupy-gpu")
def test_cupy_s_current_stream_is_used(library: Library) -> None:
    cupy, x = library.module, sample((3, 16), "complex64")
    plan, array, out = library.plan(ROWS), library.put(x), library.put(0 * x)
    plan.prepare()
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        plan(array, out=out)
        graph = stream.end_capture()
        assert_array_equal(library.get(out), 0)
        graph.launch(stream)
        assert_close(library.get(out), np.fft.fft(x))


@using(*JAX)
def test_jax_compiles_a_plan_into_its_functions(library: Library) -> None:
    jax, x = library.module, sample((2, 3, 16), "complex64")

    @jax.jit
    def twice(array: Any) -> Any:
        plan = library.plan(ROWS)  # It is dropped before the function runs.
        return plan(plan(array + 1) * 2) - 1

    expected = np.fft.fft(np.fft.fft(x + 1) * 2) - 1
    assert_close(library.get(twice(library.put(x[0]))), expected[0])
    assert_close(library.get(jax.vmap(twice)(library.put(x))), expected)


@using(*JAX)
def test_what_jax_cannot_do_is_refused(library: Library) -> None:
    x, h = library.put(sample((3, 8))), library.put(sample(8))
    with pytest.raises(heddle.ArgumentError, match="immutable"):
        library.plan(FILTER)(x, h=h, gain=1, out=x + 1)
    with pytest.raises(heddle.ArgumentError, match="immutable"):
        library.plan({**FILTER, "in_place": True})(x, h=h, gain=1)
    with pytest.raises(heddle.ArgumentError, match="'gain' is no operand"):
        library.plan(FILTER)(x, h=h, gain=h[0])
    with pytest.raises(heddle.ArgumentError, match="jax_enable_x64"):
        library.plan({**FILTER, "precision": "float64"})(x, h=h, gain=1)


@using("jax-gpu")
def test_jax_devices_must_suit_the_plan(library: Library) -> None:
    jax, x = library.module, sample((3, 16), "complex64")
    with pytest.raises(Exception, match="not on a CUDA device"):
        library.plan(ROWS)(jax.device_put(x, jax.devices("cpu")[0])).block_until_ready()
    with pytest.raises(Exception, match="must be in host memory"):
        heddle.plan(ROWS, backend="sim")(library.put(x)).block_until_ready()


@using("jax-sim")
def test_the_structs_for_xla_match_its_header(library: Library) -> None:
    fields = {
        ("Api", "Api"): "version=api_version create_error=XLA_FFI_Error_Create get_stream=XLA_FFI_Stream_Get",
        ("Version", "Api_Version"): "major_version minor_version",
        ("Metadata", "Metadata"): "version=api_version traits",
        ("Extension", "Metadata_Extension"): "type=extension_base.type metadata",
        ("ErrorRequest", "Error_Create_Args"): "message code=errc",
        ("StreamRequest", "Stream_Get_Args"): "context=ctx stream",
        ("Buffer", "Buffer"): "data",
        ("Words", "Array"): "count=size data",
        ("CallFrame", "CallFrame"): "header.extensions=extension_start api context=ctx "
        "arguments.items=args.args results.items=rets.rets attributes.items=attrs.attrs",
    }
    checks = [
        f"offsetof({ours}, {pair.split('=')[0]}) == offsetof(XLA_FFI_{theirs}, {pair.split('=')[-1]})"
        for (ours, theirs), pairs in fields.items()
        for pair in pairs.split()
    ] + [
        "kMajorVersion == XLA_FFI_API_MAJOR && kMetadataExtension == XLA_FFI_Extension_Metadata",
        "kInvalidArgument == XLA_FFI_Error_Code_INVALID_ARGUMENT",
        "kInternalError == XLA_FFI_Error_Code_INTERNAL",
    ]
    source = '#include "xla/ffi/api/c_api.h"\n#include "xla_abi.hpp"\nusing namespace heddle::xla;\n'
    source += "".join(f"static_assert({check});\n" for check in checks)
    folders = ["-I", library.module.ffi.include_dir(), "-I", str(Path(__file__).parents[1] / "src")]
    command = ["c++", "-std=c++20", "-w", "-fpermissive", "-fsyntax-only", *folders, "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)
