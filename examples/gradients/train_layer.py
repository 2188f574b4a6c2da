"""Trains a gated long convolution, as a Heddle plan and with torch.fft, and compares their losses."""

from collections.abc import Callable
from typing import Any

import heddle
import torch

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
CHANNELS, LENGTH = (64, 1024) if ON_GPU else (2, 16)

SEQUENCES = {"shape": ["batch", CHANNELS, LENGTH], "dtype": "float32"}
PLAN = heddle.plan(
    {
        "input": SEQUENCES,
        "operands": {"gate": SEQUENCES, "taps": {"shape": [CHANNELS, LENGTH], "dtype": "float32"}},
        "ops": [
            {"op": "rfft", "from": "taps", "n": 2 * LENGTH, "as": "response"},
            {"op": "rfft", "from": "input", "n": 2 * LENGTH},
            {"op": "map", "expr": "x * response"},
            {"op": "irfft"},
            {"op": "slice", "axis": 2, "stop": LENGTH},
            {"op": "map", "expr": "x * tanh(gate)"},
        ],
    },
    backend="gpu" if ON_GPU else "sim",
)


def with_heddle(x: Any, gate: Any, taps: Any) -> Any:
    return PLAN(x, gate=gate, taps=taps)


def with_torch(x: Any, gate: Any, taps: Any) -> Any:
    spectrum = torch.fft.rfft(x, 2 * LENGTH) * torch.fft.rfft(taps, 2 * LENGTH)
    return torch.fft.irfft(spectrum)[..., :LENGTH] * torch.tanh(gate)


def train(layer: Callable[[Any, Any, Any], Any]) -> list[float]:
    """The layer learns to delay its input."""
    torch.manual_seed(0)
    taps = (torch.randn(CHANNELS, LENGTH, device=DEVICE) / LENGTH).requires_grad_()
    gating = torch.nn.Conv1d(CHANNELS, CHANNELS, 1, groups=CHANNELS, device=DEVICE)
    torch.nn.init.ones_(gating.bias)
    optimiser = torch.optim.SGD(
        [{"params": [taps], "lr": 0.2 * CHANNELS}, {"params": gating.parameters()}], lr=0.1
    )
    losses = []
    for _ in range(30):
        x = torch.randn(8, CHANNELS, LENGTH, device=DEVICE)
        loss = torch.nn.functional.mse_loss(layer(x, gating(x), taps), torch.nn.functional.pad(x, (3, -3)))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    ours, theirs = train(with_heddle), train(with_torch)
    print(f"The loss fell from {ours[0]:.4f} to {ours[-1]:.4f}, and to {theirs[-1]:.4f} with torch.fft.")
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=0)
