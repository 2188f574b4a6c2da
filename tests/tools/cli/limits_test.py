"""No spec costs much memory to refuse, and none costs more to plan for having more elements."""

import json
import os
import subprocess

import pytest

MOST_BYTES = 256 << 20


def pipeline(shape, *ops, **keys):
    spec = {"input": {"shape": shape, "dtype": "complex64"}, "ops": ops, **keys}
    return json.dumps(spec, separators=(",", ":"))


@pytest.fixture
def emit(build, tmp_path):
    """Gives the exit status, all that was printed, and the peak memory in bytes."""

    def run(text):
        (tmp_path / "spec.json").write_text(text)
        command = [build / "bin/heddle", "emit", tmp_path / "spec.json", "--arch", "sm_90"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        return os.waitstatus_to_exitcode(status), printed, usage.ru_maxrss * 1024

    return run


# Each is as far beyond its limit as a file of 4 MiB allows.
BEYOND = {
    "limit of 4 MiB": lambda: " " * 5_000_000,
    "JSON nesting is deeper than the limit of 64": lambda: "[" * 4_000_000,
    "rank limit of 32": lambda: pipeline([1] * 2_000_000),
    "limit of 256 ops": lambda: pipeline([1], *[{}] * 1_300_000),
    "limit of 16 operands": lambda: pipeline([1], operands={f"a{i}": 0 for i in range(330_000)}),
    "limit of 4096 characters": lambda: pipeline([1], {"op": "map", "expr": "x+" * 2_000_000 + "x"}),
    "expression nesting is deeper": lambda: pipeline([1], {"op": "map", "expr": "(" * 4096}),
    "limit of 2^48 elements": lambda: pipeline([2**62] * 32),
}


@pytest.mark.parametrize("limit", BEYOND)
def test_a_limit_is_refused_by_name_in_little_memory(emit, limit):
    status, printed, peak = emit(BEYOND[limit]())
    assert status == 2
    assert limit in printed
    assert peak < MOST_BYTES


@pytest.mark.parametrize(
    "spec_of",
    [
        lambda n: pipeline([n - 3, n - 1], {"op": "transpose"}),
        lambda n: pipeline([n - 3, n - 1], {"op": "transpose"}, in_place=True),
        lambda n: pipeline([n - 3, n // 4], output={"strides": [n // 4 + 1, n]}),
        lambda n: pipeline([n, n], {"op": "checkerboard", "axes": [0, 1]}),
        lambda n: pipeline([n * n // 1024, 1024], {"op": "fft"}),
        lambda n: pipeline([1000, n * n // 1024], {"op": "fft", "axis": 0}),
    ],
    ids=["transpose", "in_place", "strided", "checkerboard", "rows", "columns"],
)
def test_the_largest_arrays_plan_like_small_ones(emit, spec_of):
    _, small_source, _ = emit(spec_of(2**12))
    status, source, peak = emit(spec_of(2**24))
    assert status == 0, source
    assert len(source) < 2 * len(small_source)
    assert peak < MOST_BYTES
