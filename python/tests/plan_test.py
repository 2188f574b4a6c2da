"""What a plan tells of itself."""

import gc
import pickle
from pathlib import Path

import heddle
import numpy as np
import pytest
from libraries import JAX, TORCH, using
from numpy_test import ROWS, assert_close, sample

SPECTRA = {
    "input": {"shape": ["batch", "n"], "dtype": "float32"},
    "ops": [
        {"op": "frame", "axis": 1, "length": "size", "hop": 4},
        {"op": "rfft", "as": "bins"},
        {"op": "map", "expr": "abs(x)"},
        {"op": "max", "as": "peak"},
    ],
    "outputs": {"bins": {}, "peak": {}},
}


def test_shapes_kernels_and_workspace():
    plan = heddle.plan(SPECTRA, sizes={"size": 16}, backend="sim")
    sizes = {"batch": 3, "n": 1000}
    assert plan.output_shape(sizes) == {"bins": (3, 247, 9), "peak": ()}
    assert heddle.plan(ROWS).output_shape({"batch": 5}) == (5, 16)
    summary = f"{plan.kernel_count(sizes)} kernels, {plan.workspace_bytes(sizes)} bytes of workspace"
    assert summary in plan.explain(sizes) and plan.workspace_bytes(sizes) > 0
    for ask in (plan.output_shape, plan.kernel_count, plan.workspace_bytes, plan.explain):
        with pytest.raises(heddle.ArgumentError, match="the length 16 is above the extent n"):
            ask({"batch": 3, "n": 5})
        with pytest.raises(heddle.ArgumentError, match="'n'"):
            ask({"batch": 3})


def test_errors_in_a_dict_name_the_key_alone():
    wrong = {**ROWS, "ops": [{"op": "fft", "axis": 7}]}
    with pytest.raises(heddle.SpecError, match=r"^ops\[0\]\.axis: "):
        heddle.plan(wrong)
    with pytest.raises(heddle.SpecError, match=r"^ops\[0\]\.axis: "):
        heddle.apply(sample(4), wrong["ops"], backend="sim")
    with pytest.raises(heddle.ArgumentError, match=r"^ops\[0\]\.length: "):
        heddle.plan(SPECTRA, sizes={"size": 16}, backend="sim")(sample((1, 5)))
    with pytest.raises(heddle.SpecError, match=r"line 1, column 2"):
        heddle.plan('{"inptu": 0}')


def test_a_pickled_plan_keeps_its_sizes_and_its_context():
    context = heddle.Context(memory_only=True, compile=False)
    plan = pickle.loads(pickle.dumps(context.plan(SPECTRA, sizes={"size": 16}, backend="sim")))
    x = sample((1, 16))
    assert_close(plan(x, size=16)["bins"][0], np.fft.rfft(x))
    with pytest.raises(heddle.ArgumentError, match="size 'size' was fixed at 16"):
        plan(x, size=8)
    assert not plan._context._compiles


@using(*TORCH, *JAX)
@pytest.mark.parametrize("layout", [{}, {"strides": [16, 1]}])
def test_an_unpickled_plan_takes_its_fixed_sizes_in_any_library(library, layout):
    spec = {**ROWS, "input": {"shape": [2, "n"], "dtype": "complex64", **layout}}
    plan = pickle.loads(pickle.dumps(heddle.plan(spec, sizes={"n": 16}, backend=library.backend)))
    x = sample((2, 16), "complex64")
    assert_close(library.get(plan(library.put(x), n=16)), np.fft.fft(x))
    with pytest.raises(heddle.ArgumentError, match="size 'n' was fixed at 16"):
        plan(library.put(x), n=8)


@using("torch-sim")
def test_the_operator_runs_a_plan_in_its_own_context(library, monkeypatch):
    def made(context):
        return context.plan(SPECTRA, sizes={"size": 16}, backend="sim")

    def context_of(plan):
        plan(library.put(sample((1, 16))).requires_grad_())
        return contexts.pop()

    contexts, launch = [], heddle.Plan._launch
    monkeypatch.setattr(
        heddle.Plan, "_launch", lambda plan, *rest: contexts.append(plan._context) or launch(plan, *rest)
    )
    plans = [made(heddle.Context(memory_only=True)), made(heddle.Context()), made(heddle)]
    plans.append(pickle.loads(pickle.dumps(plans[0])))
    for plan in plans:
        made(plan._context)  # An equal plan comes and goes.
    gc.collect()
    assert [context_of(plan) for plan in plans] == [plan._context for plan in plans]


def test_a_pickle_of_version_1_opens():
    plan = pickle.loads((Path(__file__).parent / "data/plan_v1.pickle").read_bytes())
    assert plan.output_shape({"batch": 1, "n": 16})["bins"] == (1, 1, 9)


def test_tuning_is_refused_where_it_cannot_work():
    with pytest.raises(heddle.ArgumentError, match="simulator cannot be tuned"):
        heddle.plan(ROWS, backend="sim").tune({"batch": 4})
    with pytest.raises(heddle.ArgumentError, match="seconds must be above 0"):
        heddle.plan(ROWS).tune({"batch": 4}, seconds=0)


@pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="no GPU")
def test_a_tuned_plan_says_so(tmp_path):
    plan = heddle.Context(tuning_file=tmp_path / "tuning.json").plan(ROWS)
    plan.tune({"batch": 1 << 16}, seconds=1)
    assert '"entries"' in (tmp_path / "tuning.json").read_text()
    assert plan.kernel_count({"batch": 8}) == 1 and plan.workspace_bytes({"batch": 8}) == 0
