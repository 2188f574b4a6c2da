"""Sharded arrays. Each test is a program, since a process sets up its devices or ranks only once."""

import subprocess
import sys
from pathlib import Path

import pytest


def run(library, *arguments):
    pytest.importorskip(library)
    command = [sys.executable, Path(__file__).with_name(f"{library}_ranks.py"), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("mesh", "mode"),
    [
        ("2", "auto"),
        ("3", "explicit"),
        ("4", "auto"),
        ("8", "explicit"),
        ("2,2", "explicit"),
        ("2,2", "auto"),
        ("2,4", "auto"),
    ],
)
def test_jax_keeps_arrays_sharded(mesh, mode):
    run("jax", mesh, mode)


@pytest.mark.parametrize("mesh", ["2", "3", "2,2", "8"])
def test_dtensors_stay_sharded(mesh):
    run("torch", mesh, "sim", "gloo")


@pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="no GPU")
@pytest.mark.parametrize(("mesh", "engine"), [("1", "nccl"), ("3", "gloo"), ("2,2", "gloo")])
def test_ranks_on_one_gpu(mesh, engine):
    run("torch", mesh, "gpu", engine)
