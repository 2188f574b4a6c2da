"""The back end for `torch.compile`, against eager PyTorch."""

import importlib.metadata

import heddle
import numpy as np
import pytest
from fuse_test import normal
from libraries import TORCH, using

torch = pytest.importorskip("torch")
fft, functional = torch.fft, torch.nn.functional

pytestmark = [using(*TORCH), pytest.mark.filterwarnings("ignore")]


@pytest.fixture(autouse=True)
def forget_compiled_functions():
    torch.compiler.reset()


def compiled(library, function, **options):
    backend = heddle.torch.Backend(backend=library.backend)
    return torch.compile(function, backend=backend, **options), backend.report


def check(library, function, *arrays, trains=False):
    """Returns the report."""
    fused, report = compiled(library, function)
    tensors = [library.put(array).requires_grad_(trains) for array in arrays]
    found, expected = (torch.utils._pytree.tree_leaves(f(*tensors)) for f in (fused, function))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4, check_stride=True)
    if trains:
        slopes = [
            torch.autograd.grad(sum(y.abs().square().sum() for y in ys), tensors) for ys in (found, expected)
        ]
        torch.testing.assert_close(*slopes, rtol=1e-3, atol=1e-3)
    return report


def plans_in(report):
    return sum(line.startswith("fused") for line in report)


def gated_convolution(x, gate, taps):
    n = x.shape[-1]
    return fft.irfft(fft.rfft(x, 2 * n) * fft.rfft(taps, 2 * n))[..., :n] * functional.silu(gate)


def log_mel(x, window, filters):
    power = torch.stft(x, 16, 4, window=window, return_complex=True).abs() ** 2
    return (filters.abs() @ power).clamp(min=1e-3).log10()


# Each gets a real and a complex tensor of [4, 6], which come out of a transform, and gives several.
OPERATORS = {
    "arithmetic": lambda r, z: (
        z.conj() * r - 2j / (z + 9),
        torch.add(r, r, alpha=3),
        1 - r,
        r.abs().rsqrt(),
        r**3,
        r % 2,
        torch.polar(r, r),
        z.sgn(),
    ),
    "functions": lambda r, z: (
        z.exp().angle().cos().contiguous(),
        r.sigmoid(),
        r.relu(),
        functional.gelu(r),
        functional.gelu(r, approximate="tanh"),
        r.erf(),
        r.atan2(z.imag),
        r.tanh().sinh(),
    ),
    "choices": lambda r, z: (
        torch.where(r > 0, z, 1),
        r.clamp(-1, 1),
        r.clamp_max(0),
        r.masked_fill(r < 0, -torch.inf),
        r.maximum(z.real),
        ~(r > 0) | (r > 1),
    ),
    "integers": lambda r, z: (
        ((k := (r * 20).to(torch.int8)) * k + 99) >> 1,
        k // 3,
        k.to(torch.uint8) & 77,
        -k,
        k.sum(0),
        (k << 2).float(),
        k.bool(),
    ),
    "views": lambda r, z: [
        v * 2
        for v in (
            z.T,
            z[1:, ::2],
            z[-1],
            r.flip(0),
            r.roll((1, 2), (0, 1)),
            r[None].expand(2, -1, -1),
            r.unfold(1, 3, 2),
            *r.split(3),
            r.repeat(2, 1),
        )
    ],
    "joins": lambda r, z: (
        torch.cat([r, r * 2], 1),
        torch.stack([z, z.conj()], 1),
        functional.pad(r, (2, -1), value=3),
        functional.pad(r, (1, 2), "reflect"),
        torch.view_as_real(z) + 1,
    ),
    "indices": lambda r, z: (
        z[:, (k := r.argmax(1))],
        r.index_select(1, k),
        r.index_add(1, k, r[:, :4]),
        r * torch.arange(1, 13, 2, device=r.device),
    ),
    "sums": lambda r, z: (
        z.sum(),
        z.mean(0, keepdim=True),
        r.amax((0, 1)),
        r.argmin(),
        (r > 1).any(1),
        r @ r.T,
        z[None] @ z.mT[None],
        r.half().sum(dtype=torch.float32),
    ),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operators_are_fused(library, name):
    report = check(
        library,
        lambda x: OPERATORS[name](fft.irfft(x, 6), fft.fft(x, dim=0, norm="ortho")),
        normal(4, 6, dtype="complex64"),
    )
    assert plans_in(report) == len(report) > 0, report


def test_it_trains(library):
    assert (
        plans_in(
            check(library, gated_convolution, normal(2, 3, 8), normal(2, 3, 8), normal(3, 8), trains=True)
        )
        == 2
    )
    assert plans_in(check(library, log_mel, normal(2, 40), normal(16), normal(5, 9), trains=True)) == 2


def test_a_graph_of_plans_alone_is_spared_inductor(library, monkeypatch):
    compiles = []
    inductor = importlib.import_module("heddle._compiler.backend").compile_fx
    monkeypatch.setattr(
        "heddle._compiler.backend.compile_fx", lambda *a, **k: compiles.append(a) or inductor(*a, **k)
    )
    x = normal(4, 6)
    check(library, lambda x: (fft.rfft(x).abs(), fft.rfft(x).angle().T), x)
    assert not compiles
    check(library, lambda x: fft.rfft(x).abs().cumsum(0), x)
    assert compiles


def test_what_has_no_rule_is_left_to_pytorch(library):
    def function(x):
        spectrum = fft.fft(x)
        return fft.ifft(spectrum * spectrum.abs().sort().values), spectrum[:, 1:].real, x + 1

    report = check(library, function, normal(3, 8), trains=True)
    assert "left sort (aten.sort.default) to PyTorch: it has no rule" in report and plans_in(report) >= 2
    assert check(library, lambda x: x.sum(), normal(3)) == ["left a graph to PyTorch: it has no transform"]


def test_a_region_beyond_a_spec_s_limits_is_split(library):
    report = check(
        library, lambda x: [spectrum * k for spectrum in [fft.rfft(x)] for k in range(20)], normal(8)
    )
    assert any("above the limit of 16 outputs" in line for line in report) and plans_in(report) == 1


def test_writes_and_aliases_stay_as_they_are(library):
    def function(x, total):
        spectrum = fft.fft(x)
        spectrum[0] = 0
        total += spectrum.abs()
        return spectrum, spectrum.T

    x, totals = library.put(normal(3, 4)), [library.put(normal(3, 4)) for _ in range(2)]
    found = compiled(library, function)[0](x, totals[0])
    torch.testing.assert_close([found, totals[0]], [function(x, totals[1]), totals[1]])
    assert found[0].data_ptr() == found[1].data_ptr()


def test_one_plan_serves_a_batch_that_changes(library):
    fused, report = compiled(library, gated_convolution)
    for batch in (2, 5, 7, 4):
        tensors = [library.put(array) for array in (normal(batch, 3, 8), normal(batch, 3, 8), normal(3, 8))]
        torch.testing.assert_close(fused(*tensors), gated_convolution(*tensors))
    assert plans_in(report) == len(report) == 2


def test_numbers_are_taken_as_pytorch_takes_them(library):
    fused, _ = compiled(library, lambda x, k: fft.fft(x) * k)
    x = library.put(normal(4))
    for k in (2, 3, -3):
        torch.testing.assert_close(fused(x, k), fft.fft(x) * k)
    check(library, lambda u: fft.fft((u > -1) * (u / 7)), np.uint8([3, 200]))
    check(library, lambda x, w: fft.fft((x > 0.1) * w), np.float32([0.1, 0.2]), np.ones(2))


def test_dtypes_and_special_values_are_pytorch_s(library):
    def function(k, x, wide, tenth):
        cases = (
            k > wide,
            k // wide,
            k / wide,
            x == tenth,
            x.angle(),
            x.pow(-0.5).clamp(-9, 9) < 0,
            (x * 890).cosh().log().clamp_max(99),
            functional.pad(k[1:] > 0, (1, 0), value=0.5),
            (k + 2**30 * wide[None]).masked_fill(k < 0, 2.5) % 7,
        )
        return fft.fft(torch.stack([case.float() for case in cases]))

    arrays = np.int8([-128, 3, 100]), np.float32([-0.0, 0.1, -0.05]), np.int64(300), np.float64(0.1)
    report = check(library, function, *arrays)
    assert plans_in(report) == len(report) == 1, report


def test_a_length_that_changes_is_left_to_pytorch(library):
    fused, report = compiled(library, lambda x: fft.rfft(x).abs(), dynamic=True)
    x = library.put(normal(3, 10))
    torch.testing.assert_close(fused(x), fft.rfft(x).abs())
    assert plans_in(report) == 0 and "not known until launch" in report[0]


def test_it_is_found_by_name(library):
    if not importlib.metadata.entry_points(group="torch_dynamo_backends", name="heddle"):
        pytest.skip("the package is not installed")
    x = library.put(normal(3, 8))
    torch.testing.assert_close(
        torch.compile(lambda x: fft.rfft(x).abs(), backend="heddle")(x), fft.rfft(x).abs()
    )
