"""PyTorch, CuPy and JAX: on the GPU, and with host arrays on the simulator."""

import contextlib
import ctypes
import subprocess
from pathlib import Path
from typing import Any

import heddle
import numpy as np
import pytest
from libraries import JAX, MUTABLE, TORCH, Library, using
from numpy.testing import assert_array_equal
from numpy_test import FILTER, ROWS, assert_close, sample

GREEN_CONTEXTS = []  # PyTorch's allocator goes on using their streams, so they are kept.

# Once JAX has run, a thread of its own queries its streams, which would break a capture of all threads.
THIS_THREAD = {"capture_error_mode": "thread_local"}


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
def test_torch_notices_that_a_tensor_was_written(library: Library) -> None:
    torch, ops = library.module, [{"op": "map", "expr": "x * 10"}]
    spec = {"input": {"shape": [4], "dtype": "float32"}, "ops": ops}
    in_place, planar = library.plan({**spec, "in_place": True}), {"planar": True, "dtype": "complex64"}
    for write in (
        lambda x: heddle.apply(x, ops, out=x, backend=library.backend),
        lambda x: library.plan(spec)(x + 1, out=x),
        lambda x: library.plan({**spec, "output": planar})(x + 1, out=(x + 1, x)),
        in_place,
        lambda x: in_place(x, out=x.data),
    ):
        x, weights = library.put(sample(4)), library.put(sample(4)).requires_grad_()
        loss = (weights * x).sum()
        write(x)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    loss = (weights * x).sum()
    library.plan(spec)(x)
    with pytest.raises(heddle.ArgumentError):
        library.plan(spec)(x[1:], out=x)
    loss.backward()
    assert_array_equal(library.get(weights.grad), library.get(x))
    with torch.inference_mode():
        assert_array_equal(library.get(in_place(library.put(sample(4)))), 10 * sample(4))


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
    with torch.cuda.graph(graph, **THIS_THREAD):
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


@using("torch-gpu")
def test_a_graph_outlives_the_plan_that_it_captured(library: Library) -> None:
    torch, x = library.module, sample((2, 1 << 20), "complex64")  # It takes tables and a workspace.
    array, graph = library.put(0 * x), torch.cuda.CUDAGraph()

    def plan(op):
        return heddle.Context().plan({"input": {"shape": x.shape, "dtype": "complex64"}, "ops": [{"op": op}]})

    with torch.cuda.graph(graph, **THIS_THREAD):
        y = plan("fft")(array)
    for _ in range(2):
        others = [plan("ifft")(array).fill_(1) for _ in range(4)]
        array.copy_(library.put(x))
        graph.replay()
        assert_close(library.get(y), np.fft.fft(x))
        assert all(bool((other == 1).all()) for other in others)


LONG_ROWS = {**ROWS, "input": {"shape": ["batch", 1 << 20], "dtype": "complex64"}}


@using("torch-gpu")
def test_torch_s_allocator_gives_the_workspace(library: Library) -> None:
    cuda, x = library.module.cuda, sample((4, 1 << 20), "complex64")
    plan, array, out = library.plan(LONG_ROWS), library.put(x), library.put(x)
    cuda.reset_peak_memory_stats()
    before = cuda.memory_allocated()
    assert_close(library.get(plan(array, out=out)), np.fft.fft(x))
    assert cuda.max_memory_allocated() > before == cuda.memory_allocated()
    cuda.empty_cache()
    cuda.set_per_process_memory_fraction(0.0)
    try:
        with pytest.raises(heddle.OutOfMemoryError, match="a workspace of"), cuda.stream(cuda.Stream()):
            plan(array, out=out)
    finally:
        cuda.set_per_process_memory_fraction(1.0)


@using("cupy-gpu")
def test_cupy_s_allocator_gives_the_workspace_except_to_a_graph(library: Library) -> None:
    cupy, x = library.module, sample((4, 1 << 20), "complex64")
    plan, array, out = library.plan(LONG_ROWS), library.put(x), library.put(x)
    pool = cupy.cuda.MemoryPool()
    cupy.cuda.Device().synchronize()
    with cupy.cuda.using_allocator(pool.malloc), cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        plan(array, out=out)
        stream.end_capture().launch(stream)
        assert_close(library.get(out), np.fft.fft(x))
        assert pool.total_bytes() == 0
        pool.set_limit(1024)
        with pytest.raises(heddle.OutOfMemoryError, match="a workspace of"):
            plan(array, out=out)
        pool.set_limit(0)
        out.fill(0)
        assert_close(library.get(plan(array, out=out)), np.fft.fft(x))
        assert pool.total_bytes() > pool.used_bytes() == 0


@using("cupy-gpu")
def test_cupy_s_strides_are_taken_exactly(library: Library) -> None:
    x = sample((4, 9))
    y = heddle.apply(library.put(x)[::-1, ::-2], [{"op": "transpose"}])
    assert_array_equal(library.get(y), x[::-1, ::-2].T)
    uneven = library.module.ndarray((4, 4), "complex64", library.put(x).data, strides=(36, 8))
    with pytest.raises(heddle.ArgumentError, match="whole-element strides"):
        heddle.apply(uneven, [{"op": "transpose"}])


@pytest.mark.parametrize("length", [512, 32768, 65536])  # The longer ones take clusters.
@pytest.mark.parametrize("own_stream", [False, True])
@using("torch-gpu")
def test_a_call_keeps_its_turn_in_a_green_context(library: Library, length: int, own_stream: bool) -> None:
    torch, x = library.module, sample((64, length), "complex64")
    plan = heddle.Context().plan({**ROWS, "input": {"shape": ["batch", length], "dtype": "complex64"}})
    source, array = library.put(x), library.put(0 * x)
    green = pytest.importorskip("torch.cuda.green_contexts").GreenContext.create(num_sms=8, device_id=0)
    GREEN_CONTEXTS.append(green)
    with contextlib.ExitStack() as stack:
        if own_stream:
            stack.enter_context(torch.cuda.stream(green.Stream()))
        else:
            green.set_context()
            stack.callback(green.pop_context)
        for delay in (0, 100_000_000):  # The first call loads the kernels, and so waits.
            array.zero_()
            torch.cuda._sleep(delay)
            y = plan(array.copy_(source))
            assert_close(library.get(y), np.fft.fft(x))
    assert_close(library.get(plan(source)), np.fft.fft(x))


@using("torch-gpu")
def test_a_green_stream_is_captured(library: Library) -> None:
    torch, x = library.module, sample((64, 65536), "complex64")
    green = pytest.importorskip("torch.cuda.green_contexts").GreenContext.create(num_sms=8, device_id=0)
    GREEN_CONTEXTS.append(green)
    array, graph = library.put(x), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=green.Stream(), **THIS_THREAD):
        y = heddle.apply(array, ROWS["ops"])
    graph.replay()
    assert_close(library.get(y), np.fft.fft(x))


@using("torch-gpu", "cupy-gpu", "jax-gpu")
def test_a_plan_is_prepared_for_an_array_s_device(library: Library) -> None:
    plan = heddle.Context(memory_only=True, compile=False).plan(ROWS)
    with pytest.raises(heddle.NoCompilerError):
        plan.prepare(library.put(sample(1)).device)


@using(*JAX)
def test_jax_tells_the_zeros_apart(library: Library) -> None:
    x, h, plan = library.put(sample((3, 8)) + 1), library.put(sample(8) + 1), library.plan(FILTER)
    for gain in (0.0, -0.0):
        assert_array_equal(np.signbit(library.get(plan(x, h=h, gain=gain))), np.signbit(gain))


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
    with pytest.raises(heddle.ArgumentError, match="'batch' is no operand or scalar"):
        library.plan(FILTER)(x, h=h, gain=1, batch=h[0])
    with pytest.raises(heddle.ArgumentError, match="jax_enable_x64"):
        library.plan({**FILTER, "precision": "float64"})(x, h=h, gain=1)


@using("jax-gpu")
def test_jax_devices_must_suit_the_plan(library: Library) -> None:
    jax, x = library.module, sample((3, 16), "complex64")
    with pytest.raises(Exception, match="not on a CUDA device"):
        library.plan(ROWS)(jax.device_put(x, jax.devices("cpu")[0])).block_until_ready()
    with pytest.raises(Exception, match="must be in host memory"):
        heddle.plan(ROWS, backend="sim")(library.put(x)).block_until_ready()


@pytest.mark.parametrize(("of_xla", "claimed"), [(0, 1), (1, 1), (3, 3), (6, 6), (99, 6)])
def test_the_xla_handler_claims_only_versions_that_it_knows(of_xla: int, claimed: int) -> None:
    def struct(*words):
        return (ctypes.c_uint64 * 16)(*words)

    api, metadata = struct(0, 0, 0, 0, of_xla << 32), struct()
    extension = struct(0, 1, 0, ctypes.addressof(metadata))
    frame = struct(0, ctypes.addressof(extension), ctypes.addressof(api))
    find = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = find(("PyCapsule_GetPointer", ctypes.pythonapi))(heddle._native.xla_gpu_handler, None)
    assert ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(address)(frame) is None
    assert metadata[3] == claimed << 32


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
