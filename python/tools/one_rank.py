"""Times what one rank does of a sharded 3-D real transform, on one GPU. A copy stands in for the all-to-all.

Usage: one_rank.py [SIDE [RANKS]]
"""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import heddle
import torch
from heddle._function import Function, Numbers, function_of
from heddle._split import Request, split_of
from heddle._torch_operator import Runner
from peers import measure
from torch import fft


class Alone:
    """Hands a rank its own blocks back."""

    def __init__(self, exchange: Callable[[Any], Any]) -> None:
        self._exchange = exchange

    def run(
        self, function: Function, arrays: Sequence[Any], numbers: Numbers, rank_scalar: str | None
    ) -> Sequence[Any]:
        return Runner(arrays[0].device).run(function, arrays, numbers)

    def all_to_all(self, array: Any, dimension: int) -> Any:
        return self._exchange(array)

    all_reduce = all_to_all


def main(side: int = 2048, ranks: int = 8) -> None:
    def plan_of(*shape: int) -> heddle.Plan:
        return heddle.plan({"input": {"shape": shape, "dtype": "float32"}, "ops": [{"op": "rfftn"}]})

    share = torch.randn(side // ranks, side, side, device="cuda")
    plain = plan_of(*share.shape)
    split = split_of(function_of(plan_of(side, side, side)), Request((), (ranks,), ((0,),)))

    def with_heddle(exchange: Callable[[Any], Any]) -> Any:
        return split.run(Alone(exchange), [share], {})[0]

    def with_cufft(exchange: Callable[[Any], Any]) -> Any:
        blocks = exchange(fft.rfft2(share).unflatten(1, (ranks, -1)).movedim(1, 0).contiguous())
        return fft.fft(blocks.flatten(0, 1), dim=0)

    expected = with_cufft(torch.clone)
    print(f"They differ by {float((with_heddle(torch.clone) - expected).norm() / expected.norm()):.0e}.")
    del expected
    print(f"The share is {share.nbytes / 2**30:.3f} GiB, which the memory below includes.")
    ways: dict[str, Callable[[Callable[[Any], Any]], Any]] = {
        "Heddle, a plain 3-D transform of the share": lambda _: plain(share),
        "cuFFT, the same": lambda _: fft.rfftn(share),
        "Heddle, one rank's tasks": with_heddle,
        "cuFFT and packing, one rank's tasks": with_cufft,
    }
    for name, way in ways.items():
        ms, _ = measure(functools.partial(way, lambda array: array))
        _, gib = measure(functools.partial(way, torch.clone))
        print(f"{name:44} {ms:7.2f} ms {gib + share.nbytes / 2**30:7.3f} GiB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
