"""What takes a process of its own: the command, forks, bundles and the driver."""

import subprocess
import sys
from collections.abc import Callable
from importlib import resources
from pathlib import Path

import heddle
import pytest

Run = Callable[..., None]

PRELUDE = """
import json, logging, os, pathlib
import pytest
import heddle

spec = {"input": {"shape": ["batch", 16], "dtype": "complex64"}, "ops": [{"op": "fft"}]}
pathlib.Path("rows.json").write_text(json.dumps(spec))

def precompile():
    assert heddle._native.run_tool(b"precompile rows.json --arch sm_90 -o rows.bundle".split()) == 0

def is_loaded(library):
    return library in pathlib.Path("/proc/self/maps").read_text()
"""


def test_the_command_runs(tmp_path: Path) -> None:
    command = [sys.executable, "-m", "heddle"]
    version = subprocess.run([*command, "--version"], capture_output=True, text=True, check=True)
    assert version.stdout == f"heddle {heddle.__version__}\n"
    wrong = subprocess.run([*command, "check", tmp_path / "missing.json"], capture_output=True, text=True)
    assert wrong.returncode == 2 and "missing.json" in wrong.stderr


def test_the_package_is_typed() -> None:
    assert all((resources.files("heddle") / name).is_file() for name in ("py.typed", "_native.pyi"))


def test_a_fork_after_compiling_works_and_one_after_planning_fails_clearly(with_driver: Run) -> None:
    with_driver(
        PRELUDE
        + """
def in_child(action):
    if (child := os.fork()) == 0:
        action()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

def refused():
    with pytest.raises(heddle.NoGpuError, match="fork before making a plan"):
        heddle.plan(spec).prepare()

precompile()
assert is_loaded("libnvrtc") and not is_loaded("libcuda.so")
in_child(heddle.plan(spec).prepare)
(alive_at_exit := heddle.plan(spec)).prepare()
in_child(refused)
""",
        HEDDLE_CACHE_DIR="cache",
    )


def test_a_bundle_serves_with_nvrtc_hidden(with_driver: Run) -> None:
    with_driver(PRELUDE + "precompile()")
    with_driver(
        PRELUDE
        + """
context = heddle.Context(memory_only=True)
with pytest.raises(heddle.NoCompilerError, match="heddle precompile rows.json"):
    context.plan("rows.json").prepare()
context.load_bundle("rows.bundle")
context.plan(spec).prepare()
assert not is_loaded("libnvrtc")
""",
        HEDDLE_NVRTC="/hidden",
    )


def test_a_context_has_the_options_of_the_cache(with_driver: Run) -> None:
    with_driver(
        PRELUDE
        + """
heddle.Context(cache_dir="small", disk_limit_bytes=1e2).plan(spec).prepare()
assert os.listdir("small") == []
with pytest.raises(heddle.NoCompilerError, match="switched off"):
    heddle.Context(cache_dir="small", compile=False).plan(spec).prepare()
heddle.Context(cache_dir="shared").plan(spec).prepare()
heddle.Context(shared_cache_dirs="shared", memory_only=1, compile=False).plan(spec).prepare()
with pytest.raises(heddle.ArgumentError, match="negative"):
    heddle.Context(memory_limit_bytes=-1)
"""
    )


def test_notices_reach_the_logger(with_driver: Run) -> None:
    with_driver(
        PRELUDE
        + """
heard = []
logging.getLogger("heddle").addFilter(lambda record: heard.append(record.getMessage()))
heddle.Context(cache_dir="rows.json/cache").plan(spec).prepare()
assert "cannot make the folder" in heard[0]
"""
    )


@pytest.mark.parametrize("with_driver", ["mock"], indirect=True)
def test_jax_traces_a_plan_for_the_gpu(with_driver: Run) -> None:
    pytest.importorskip("jax")
    with_driver(
        PRELUDE
        + """
import jax

plan = heddle.plan({**spec, "ops": [{"op": "fft"}, {"op": "transpose"}]})
x = jax.numpy.zeros((3, 16), "complex64")
assert jax.eval_shape(plan, x).shape == (16, 3)
with pytest.raises(Exception, match="the arrays are not on a CUDA device"):
    plan(x).block_until_ready()
""",
        JAX_PLATFORMS="cpu",
    )


@pytest.mark.parametrize("with_driver", ["mock"], indirect=True)
def test_any_dlpack_array_runs_on_its_own_gpu(with_driver: Run) -> None:
    with_driver(
        PRELUDE
        + """
import ctypes, numpy

class OnGpu:
    def __init__(self, device, shape=(3, 16)):
        self.array, self.device = numpy.zeros(shape, "complex64"), device

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, stream):
        capsule = self.array.__dlpack__()
        find = ctypes.pythonapi.PyCapsule_GetPointer
        find.restype, find.argtypes = ctypes.POINTER(ctypes.c_int32), [ctypes.py_object, ctypes.c_char_p]
        tensor = find(capsule, b"dltensor")
        tensor[2], tensor[3] = self.__dlpack_device__()
        return capsule

plan, mock = heddle.plan(spec), ctypes.CDLL("libcuda.so.1")
for device in (1, 0):
    plan(OnGpu(device), out=OnGpu(device))
    assert (mock.mock_last_device(), mock.mock_last_stream()) == (device, 1)
for device in ("cuda:2", 2.0, numpy.int8(2)):
    with pytest.raises(heddle.ArgumentError, match="there is no GPU 2"):
        plan.prepare(device)
plan.prepare("cuda:1"), plan.prepare("cuda")

# The workspace is the framework's, if it has any to give.
long_rows = heddle.plan({**spec, "input": {"shape": ["batch", 1 << 20], "dtype": "complex64"}})
arrays, asked = [OnGpu(0, (1, 1 << 20)) for _ in range(3)], []
long_rows(arrays[0], out=arrays[1])
assert mock.mock_pool_allocations() == 1
heddle._frameworks.Framework.workspace = lambda _, size, like: asked.append(size) or arrays[2].__dlpack__(1)
long_rows(arrays[0], out=arrays[1])
assert (mock.mock_pool_allocations(), asked) == (1, [8 << 20])

with pytest.raises(heddle.ArgumentError, match="output is on GPU 1, and input is on GPU 0"):
    plan(OnGpu(0), out=OnGpu(1))
with pytest.raises(heddle.ArgumentError, match="cannot make a new OnGpu"):
    plan(OnGpu(0))
"""
    )
