"""The JSON Schema accepts every spec in the repository, and refuses what the parser refuses."""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
INPUT = {"shape": [4, 6], "dtype": "float32"}


def check(build, spec):
    command = [build / "bin/heddle", "check", "-"]
    return subprocess.run(command, input=json.dumps(spec), capture_output=True, text=True, check=False)


def with_op(**op):
    return {"input": INPUT, "ops": [op]}


def test_examples_are_valid(schema):
    paths = sorted((ROOT / "examples").rglob("*.json"))
    assert paths
    for path in paths:
        schema.validate(json.loads(path.read_text()))


@pytest.mark.parametrize("name", ["tests/data/cases.json", "tools/bench/suite.json", "tools/bench/jobs.json"])
def test_cases_are_valid(schema, name):
    for case in json.loads((ROOT / name).read_text())["cases"]:
        schema.validate(case["spec"])


def test_both_accept_graphs(schema, build):
    spec = {
        "input": INPUT,
        "operands": {"total": {"shape": [2, 12, 2], "dtype": "float32"}},
        "ops": [
            {"op": "unstack", "axis": 0, "as": ["a", "b", "c", "d"]},
            {"op": "concatenate", "from": "b", "axis": 0, "with": ["d"]},
            {"op": "map", "expr": ["x", "-x"], "axis": 0},
            {"op": "repeat", "pattern": "s n -> s n r", "sizes": {"r": 2}},
            {"op": "map", "expr": "x + total", "as": "sum"},
        ],
        "outputs": {"sum": {"overwrites": "total"}, "c": {"dtype": "int8", "strides": [2]}, "input": {}},
    }
    schema.validate(spec)
    assert check(build, spec).returncode == 0


def test_both_accept_size_expressions(schema, build):
    spec = {
        "input": {"shape": ["n // 2 + 1", 4], "dtype": "int8", "strides": ["4 * (m + 1)", 1], "offset": "-m"},
        "ops": [
            {"op": "pad", "axis": 0, "before": "max(m - 3, 0)"},
            {"op": "slice", "axis": 0, "stop": "n + 8"},
            {"op": "roll", "axes": [0], "shift": "2 * m"},
        ],
    }
    schema.validate(spec)
    assert check(build, spec).returncode == 0


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"input": {"shape": ["n % 2"], "dtype": "int8"}},
        {"input": INPUT, "version": 2},
        {"input": INPUT, "name": "a b"},
        {"input": INPUT, "ouput": {}},
        {"input": {"shape": [4]}},
        {"input": {"shape": [-1], "dtype": "int8"}},
        {"input": {"shape": ["n0"], "dtype": "int8"}},
        {"input": {"shape": [4], "dtype": "complex"}},
        {"input": INPUT, "scalars": {"a": "int32"}},
        with_op(op="multiply"),
        with_op(op="fft", norm="none"),
        with_op(op="fft", n=0),
        with_op(op="fft", expr="x"),
        with_op(op="fftshift"),
        with_op(op="flip", axes=[0, 0]),
        with_op(op="frame", axis=0, length=2),
        with_op(op="fft", **{"as": "x"}),
        with_op(op="fft", **{"as": ["a"]}),
        with_op(op="fft", **{"from": "output"}),
        with_op(op="map", expr=[]),
        with_op(op="map", expr="x", axis=0),
        with_op(op="unstack", axis=0),
        with_op(op="unstack", axis=0, **{"as": ["a", "b", "c", "a"]}),
        with_op(op="concatenate", axis=0, **{"with": []}),
        {"input": INPUT, "outputs": {}},
        {"input": INPUT, "outputs": {"input": {}}, "output": {}},
        {"input": INPUT, "outputs": {"input": {}}, "in_place": True},
        {"input": INPUT, "outputs": {"input": {"overwrites": "input", "offset": 1}}},
        {"input": INPUT, "output": {"overwrites": "input"}},
        {"kind": "exchange", "dtype": "int8", "threads": 48, "items": 1, "from": "striped", "to": "blocked"},
        {"kind": "block_fft", "dtype": "float16", "length": 8},
    ],
    ids=json.dumps,
)
def test_both_refuse(schema, build, spec):
    assert not schema.is_valid(spec)
    assert check(build, spec).returncode == 2


def test_both_know_the_same_words(schema, build):
    def choices(spec):
        """The parser lists them when it meets a word that is near none."""
        return set(re.split(", | or ", check(build, spec).stderr.split("expected ")[1].strip()))

    definitions = schema.schema["definitions"]
    assert choices({"input": {"shape": [], "dtype": "?"}}) == set(definitions["dtype"]["enum"])
    assert choices({"input": INPUT, "?????": 0}) == set(definitions["pipeline"]["properties"])
    named_output = {"input": INPUT, "outputs": {"input": {"?????": 0}}}
    assert choices(named_output) == set(definitions["namedOutput"]["properties"])
    assert choices(with_op(op="?????")) == set(definitions["op"]["properties"]["op"]["enum"])
    for form in definitions["op"]["allOf"]:
        for name in form["if"]["properties"]["op"]["enum"]:
            keys = choices(with_op(op=name, **{"?????": 0}))
            takes_both = ("axes" in keys or "starts" in keys) and name != "transpose"
            assert set(form["then"]["properties"]) == keys | ({"axis", "axes"} if takes_both else set())
