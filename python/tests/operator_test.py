"""Plans as PyTorch's operator `heddle::run`."""

import copy
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import heddle
import numpy as np
import pytest
from libraries import TORCH, using
from numpy_test import ROWS, assert_close, sample

pytestmark = [using(*TORCH), pytest.mark.filterwarnings("ignore::DeprecationWarning")]

LAYER = {
    "input": {"shape": ["batch", 6], "dtype": "float64"},
    "operands": {"w": {"shape": [4], "dtype": "complex128"}},
    "scalars": {"gain": "float64", "shift": "int64"},
    "ops": [
        {"op": "rfft"},
        {"op": "map", "expr": "x * w"},
        {"op": "irfft"},
        {"op": "map", "expr": "tanh(x * gain) + shift"},
    ],
}


def twin(torch, x, w):
    return torch.tanh(torch.fft.irfft(torch.fft.rfft(x) * w) * 0.5) + 2


def leaves(library, batch=2):
    return [library.put(a).requires_grad_() for a in (sample((batch, 6), "float64"), sample(4, "complex128"))]


def both_ways(library):
    plan = library.plan(LAYER)
    yield lambda x, w: plan(x, w=w, gain=0.5, shift=2)
    yield lambda x, w: heddle.apply(x, LAYER["ops"], w=w, gain=0.5, shift=2, backend=library.backend)


def check_against_twin(library, function, batch):
    torch, values = library.module, leaves(library, batch)
    results = function(*values), twin(torch, *values)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*[torch.autograd.grad(y.square().sum(), values) for y in results])


def test_first_and_second_derivatives(library):
    torch, plan = library.module, library.plan(LAYER)
    values = (*leaves(library), library.put(np.float64(0.5)).requires_grad_())

    def function(x, w, gain):
        return plan(x, w=w, gain=gain, shift=2)

    assert torch.autograd.gradcheck(function, values, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, values, fast_mode=True)


def test_a_scalar_alone_may_need_a_gradient(library):
    gain = library.module.tensor(0.5, requires_grad=True)
    spec = {"input": {"shape": [4], "dtype": "float32"}, "scalars": {"gain": "float32"}}
    library.plan({**spec, "ops": [{"op": "map", "expr": "x * gain"}]})(
        library.put(sample(4)), gain=gain
    ).sum().backward()
    assert gain.grad.item() == pytest.approx(sample(4).sum())


def test_a_linear_plan_saves_nothing(library):
    saved = []
    with library.module.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        y = library.plan(ROWS)(library.put(sample((3, 16), "complex64")).requires_grad_())
    assert y.requires_grad and saved == []


def test_opcheck(library):
    from torch.fx.experimental.proxy_tensor import make_fx

    torch, values = library.module, leaves(library)
    graph = make_fx(next(both_ways(library)))(*values).graph
    ((key, _, reals, integers),) = [
        node.args for node in graph.nodes if node.target is torch.ops.heddle.run.default
    ]
    assert set(
        torch.library.opcheck(torch.ops.heddle.run, (key, values, list(reals), list(integers))).values()
    ) == {"SUCCESS"}


@pytest.mark.parametrize("backend", ["eager", "aot_eager", "inductor"])
def test_one_compiled_graph_serves_every_batch(library, backend):
    torch = library.module
    for function in both_ways(library):
        torch.compiler.reset()
        compiled = torch.compile(function, fullgraph=True, dynamic=True, backend=backend)
        check_against_twin(library, compiled, 5)
        with torch.compiler.set_stance("fail_on_recompile"):
            check_against_twin(library, compiled, 9)


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_forward_mode_under_the_compiler(library, backend):
    torch, x = library.module, library.put(np.float32([1, 2, 3]))

    def square(x):
        return heddle.apply(x, [{"op": "map", "expr": "x * x"}], backend=library.backend)

    def by_dual(x):
        with torch.autograd.forward_ad.dual_level():
            return torch.autograd.forward_ad.unpack_dual(
                square(torch.autograd.forward_ad.make_dual(x, x))
            ).tangent

    for tangent in (lambda x: torch.func.jvp(square, (x,), (x,))[1], by_dual):
        assert library.get(torch.compile(tangent, backend=backend)(x)).tolist() == [2, 8, 18]


def test_what_no_used_output_depends_on_gets_no_gradient(library):
    ops = [{"op": "map", "expr": "2 * x", "as": "a"}, {"op": "map", "from": "w", "expr": "2 * x", "as": "b"}]
    x, w = (library.put(sample(2)).requires_grad_() for _ in range(2))
    heddle.apply(x, {"ops": ops, "outputs": {"a": {}, "b": {}}}, w=w, backend=library.backend)[
        "a"
    ].sum().backward()
    assert x.grad.tolist() == [2, 2] and w.grad is None


def test_compiled_calls_write_to_their_arrays_and_name_their_outputs(library):
    torch, ops = (
        library.module,
        [{"op": "map", "expr": "x + total", "as": "sum"}, {"op": "flip", "axis": 0, "as": "back"}],
    )
    spec = {"ops": ops, "outputs": {"sum": {"overwrites": "total"}, "back": {}}}

    @torch.compile(fullgraph=True, backend="aot_eager")
    def step(x, total):
        back = heddle.apply(x * 2, spec, total=total, backend=library.backend)["back"]
        return heddle.apply(back, ops[1:], out=back, backend=library.backend)

    total = library.put(sample(4))
    assert_close(library.get(step(library.put(sample(4)), total)), 3 * sample(4))
    assert_close(library.get(total), 3 * sample(4))


@pytest.mark.filterwarnings("ignore:Converting a tensor")
def test_tracers_record_the_operator(library):
    torch = library.module
    for function in both_ways(library):
        check_against_twin(library, torch.jit.trace(function, tuple(leaves(library))), 2)
        model = torch.nn.Module()
        model.forward = function
        check_against_twin(
            library, torch.export.export(model, tuple(leaves(library)), strict=False).module(), 2
        )


def test_a_saved_trace_runs_in_another_process(library, tmp_path):
    torch, plan = library.module, library.plan(ROWS)
    x = library.put(sample((3, 16), "complex64"))
    torch.jit.trace(lambda x: plan(x), x).save(f"{tmp_path}/traced.pt")
    code = f"""if True:
        import torch, heddle.torch
        x = torch.randn(7, 16, dtype=torch.complex64, device="{x.device}")
        torch.testing.assert_close(torch.jit.load("{tmp_path}/traced.pt")(x), torch.fft.fft(x))"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_lazy_conjugates_and_views_are_taken(library):
    x = library.put(sample((3, 16), "complex64"))
    assert_close(library.get(library.plan(ROWS)(x.conj())), np.fft.fft(library.get(x).conj()))
    flipped = heddle.apply(
        x.conj().imag.requires_grad_().T, [{"op": "flip", "axis": 0}], backend=library.backend
    )
    assert_close(library.get(flipped), -library.get(x).imag.T[::-1])


def test_autocast_gives_a_plan_its_own_dtype(library):
    torch = library.module
    plan = library.plan({"input": {"shape": [4, 4], "dtype": "float32"}, "ops": [{"op": "rfft"}]})
    x = library.put(sample((4, 4)))
    with torch.autocast(x.device.type, torch.bfloat16):
        product = x @ x
        torch.testing.assert_close(plan(product), torch.fft.rfft(product.float()))
    with pytest.raises(heddle.ArgumentError, match="input has dtype bfloat16, where the spec has float32"):
        plan(product)


def test_bad_calls_are_refused_by_name(library):
    plan, (x, w) = library.plan(LAYER), leaves(library)
    given = {"w": w, "gain": 0.5, "shift": 2}
    for values, message in (
        ({**given, "w": w[1:]}, r"w has shape \[3\], where the spec has \[4\]"),
        ({"w": w, "shift": 2}, "scalar 'gain' is missing"),
        ({**given, "gian": 1}, "no operand, scalar or size 'gian'"),
        ({**given, "shift": 0.5}, "'shift' must be an integer"),
        ({**given, "batch": 7}, "input has shape"),
        ({**given, "out": x[0].detach()}, r"output must be a tensor of shape \[2, 6\]"),
    ):
        with pytest.raises(heddle.ArgumentError, match=message):
            plan(x, **values)
    with pytest.raises(
        heddle.ArgumentError, match='the gradient needs "input", which the output "output" overwrites'
    ):
        library.plan({**LAYER, "in_place": True})(x * 1, **given)


def test_a_model_that_holds_a_plan_is_saved_and_copied(library):
    torch, file = library.module, io.BytesIO()
    model = torch.nn.Module()
    model.plan = library.plan(ROWS)
    torch.save(copy.deepcopy(model), file)
    file.seek(0)
    x = sample((3, 16), "complex64")
    assert_close(library.get(torch.load(file, weights_only=False).plan(library.put(x))), np.fft.fft(x))


def test_cuda_graphs_replay_a_training_step(library):
    if library.backend == "sim":
        pytest.skip("no GPU")
    compiled = library.module.compile(next(both_ways(library)), fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        check_against_twin(library, compiled, 4)


def test_the_example_trains_as_its_twin_does(library):
    example = Path(__file__).parents[2] / "examples/gradients/train_layer.py"
    visible = {"CUDA_VISIBLE_DEVICES": ""} if library.backend == "sim" else {}
    said = subprocess.run(
        [sys.executable, example], env=os.environ | visible, check=True, capture_output=True, text=True
    )
    first, last, _ = map(float, re.findall(r"\d+\.\d+", said.stdout))
    assert last < first / 2
