"""The package under test is the installed one, or the one on PYTHONPATH."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pytest
from libraries import Library

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


@pytest.fixture(scope="session", autouse=True)
def cache_dir(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEDDLE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=["mock", "gpu"])
def with_driver(request: pytest.FixtureRequest, tmp_path: Path) -> Callable[..., None]:
    """Runs code in a new interpreter, with the mock driver of HEDDLE_BUILD_DIR or with the real one."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    if request.param == "mock":
        build = Path(__file__).parents[2] / os.environ.get("HEDDLE_BUILD_DIR", "build")
        if not (build / "mock_driver/libcuda.so.1").exists():
            pytest.skip("the mock driver is not built")
        environment["LD_LIBRARY_PATH"] = f"{build / 'mock_driver'}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    elif not Path("/dev/nvidiactl").exists():
        pytest.skip("no GPU")

    def run(code: str, **variables: str) -> None:
        command = [sys.executable, "-c", code]
        result = subprocess.run(
            command, env=environment | variables, cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr

    return run


@pytest.fixture
def library(request: pytest.FixtureRequest) -> Library:
    name, backend = request.param.split("-")
    if backend == "gpu" and not Path("/dev/nvidiactl").exists():
        pytest.skip("no GPU")
    module = pytest.importorskip(name)
    device = "cuda" if backend == "gpu" else "cpu"
    if name == "torch":
        return Library(
            module, backend, lambda x: module.tensor(x, device=device), lambda y: y.numpy(force=True)
        )
    if name == "cupy":
        return Library(module, backend, module.array, module.asnumpy)
    return Library(module, backend, lambda x: module.device_put(x, module.devices(device)[0]), np.asarray)
