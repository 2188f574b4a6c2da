"""Times whole jobs in PyTorch, under torch.compile and as Heddle plans, side by side on one GPU.

Usage: peers.py [JOB]...

Each job runs forwards and backwards. The specs are those of tools/bench/jobs.json.
"""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import heddle
import torch
from torch import fft

CASES = {
    case["name"]: case
    for case in json.loads((Path(__file__).parents[2] / "tools/bench/jobs.json").read_text())["cases"]
}


def gated_conv(x: Any, pre: Any, post: Any, k: Any, skip: Any) -> Any:
    length = x.shape[-1]
    spectrum = fft.rfft(x.float() * pre, 2 * length) * (fft.rfft(k, 2 * length) + skip)
    return (fft.irfft(spectrum)[..., :length] * post).half()


def fno_layer(x: Any, weights: Any, bias: Any) -> Any:
    side, (rows, columns) = x.shape[-1], weights.shape[2:]
    margin = (side - rows) // 2
    modes = fft.fftshift(fft.rfft2(x, norm="forward"), dim=2)[:, :, margin:-margin, :columns]
    mixed = torch.nn.functional.pad(torch.einsum("bixy,ioxy->boxy", modes, weights), (0, 0, margin, margin))
    lines = fft.ifft(fft.ifftshift(mixed, dim=2), dim=2, norm="forward")
    # cuFFT, unlike numpy, may not ignore the imaginary part of the first bin.
    lines = torch.cat([lines[..., :1].real.to(lines.dtype), lines[..., 1:]], -1)
    return fft.irfft(lines, side, norm="forward") + bias


def sense_forward(x: Any, maps: Any, mask: Any) -> Any:
    return fft.fftshift(fft.fft2(fft.ifftshift(x * maps, dim=(2, 3)), norm="ortho"), dim=(2, 3)) * mask


def whisper_log_mel(x: Any, window: Any, filters: Any) -> Any:
    bins = torch.stft(x, 400, 160, window=window, return_complex=True)[..., :-1]
    level = (filters[:, 0] @ (bins.real * bins.real + bins.imag * bins.imag)).clamp(min=1e-10).log10()
    return (torch.maximum(level, level.amax((1, 2), keepdim=True) - 8) + 4) / 4


# Each job's twin, and the arrays that are trained or solved for.
JOBS: dict[str, tuple[Callable[..., Any], list[str]]] = {
    "gated_conv": (gated_conv, ["x", "pre", "post", "k", "skip"]),
    "fno_layer": (fno_layer, ["x", "weights", "bias"]),
    "sense_forward": (sense_forward, ["x"]),
    "whisper_log_mel": (whisper_log_mel, ["x"]),
}


def arrays_for(case: Any) -> dict[str, Any]:
    arrays = {}
    for name, array in {"x": case["spec"]["input"], **case["spec"]["operands"]}.items():
        shape = [case.get("sizes", {}).get(extent, extent) for extent in array["shape"]]
        dtype = getattr(torch, array["dtype"])
        if dtype == torch.uint8:
            arrays[name] = torch.randint(2, shape, dtype=dtype, device="cuda")
        else:
            arrays[name] = (torch.rand if name == "filters" else torch.randn)(
                shape, dtype=dtype, device="cuda"
            ) / 8
    return arrays


def measure(step: Callable[[], Any]) -> tuple[float, float]:
    """The median time in milliseconds, and the most memory in GiB beyond the arguments."""
    for _ in range(3):
        step()
    torch.cuda.reset_peak_memory_stats()
    before, times = torch.cuda.memory_allocated(), []
    for _ in range(9):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        step()
        end.record()
        times.append((start, end))
    torch.cuda.synchronize()
    return statistics.median(a.elapsed_time(b) for a, b in times), (
        torch.cuda.max_memory_allocated() - before
    ) / 2**30


def compare(name: str) -> float:
    """Returns how many times as fast Heddle is as the better of the others."""
    (twin, trained), arrays = JOBS[name], arrays_for(CASES[name])
    plan = heddle.plan(CASES[name]["spec"], sizes=CASES[name].get("sizes"))
    leaves = [arrays[leaf].requires_grad_() for leaf in trained]
    seed = torch.randn_like(twin(**arrays))
    expected = torch.autograd.grad(twin(**arrays), leaves, seed)
    times = []
    for way, function in {
        "PyTorch": twin,
        "torch.compile": torch.compile(twin),
        "Heddle": lambda x, **rest: plan(x, **rest),
    }.items():

        def step(function: Any = function) -> Any:
            return torch.autograd.grad(function(**arrays), leaves, seed)

        error = max(
            float((a - b).norm() / b.norm())
            for a, b in zip(map(widened, step()), map(widened, expected), strict=True)
        )
        ms, gib = measure(step)
        times.append(ms)
        print(f"{name:16} {way:14} {ms:7.2f} ms {gib:6.2f} GiB   differs by {error:.0e}", flush=True)
    return min(times[:-1]) / times[-1]


def widened(array: Any) -> Any:
    return array.float() if array.dtype == torch.float16 else array


if __name__ == "__main__":
    gains = [compare(name) for name in sys.argv[1:] or JOBS]
    print(f"Heddle is {statistics.geometric_mean(gains):.2f} times as fast as the better of the others.")
