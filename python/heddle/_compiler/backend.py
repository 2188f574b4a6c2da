"""Fuses the forward and the backward pass of a graph, and gives the rest of each to Inductor."""

import functools
import logging
import re
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._inductor.compile_fx import compile_fx

from .. import _options
from .regions import Fuser, is_all_fused
from .translation import hint_of

_logger = logging.getLogger("heddle.torch")


def _has_transform(module: Any) -> bool:
    return any(
        re.search("fft|stft", str(node.target)) for node in module.graph.nodes if node.op.startswith("call")
    )


def _has_gaps_or_overlaps(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return False
    axes = list(zip(map(hint_of, value.stride()), map(hint_of, value.shape), strict=True))
    if any(None in axis for axis in axes):  # A size that depends on values.
        return False
    dense = 1
    for stride, extent in sorted(axes):
        if extent != 1 and stride != dense:
            return True
        dense *= extent
    return False


class Backend:
    """Pass one as `torch.compile(f, backend=...)` to learn what it has fused."""

    def __init__(self, *, backend: _options.Backend = _options.DEFAULT_BACKEND) -> None:
        """With `backend="sim"` it fuses work on the host's tensors, and runs that on the simulator."""
        self._backend = backend
        self.report: list[str] = []
        """A line for each plan, and for each operator beside one that was left to PyTorch."""

    def __call__(self, module: Any, examples: Any, mode: str | None = None, options: Any = None) -> Any:
        """`mode` and `options` are Inductor's."""
        settings = {**(torch._inductor.list_mode_options(mode) if mode else {}), **(options or {})}
        if not _has_transform(module):
            self._note("left a graph to PyTorch: it has no transform")
            return compile_fx(module, examples, config_patches=settings)

        def compile_pass(one_pass: Any, inputs: Any, is_backward: bool = False) -> Any:
            Fuser(one_pass.graph, self._backend, self._note).fuse()
            one_pass.recompile()
            # Inductor gives what the forward pass saves the strides that were traced only if those are dense.
            loose = {k for k, value in enumerate(inputs) if is_backward and _has_gaps_or_overlaps(value)}

            def packed(values: Any) -> list[Any]:
                return [value.contiguous() if k in loose else value for k, value in enumerate(values)]

            compiled = one_pass.forward
            # With nothing to compile, Inductor would only add to the host's time.
            if settings or not is_all_fused(one_pass.graph):
                plain = [item.detach() if isinstance(item, torch.Tensor) else item for item in packed(inputs)]
                with torch.no_grad():
                    compiled = compile_fx(one_pass, plain, config_patches=settings)
            return make_boxed_func(torch.no_grad()(lambda *values: compiled(*packed(values))))

        return aot_autograd(
            fw_compiler=compile_pass,
            bw_compiler=functools.partial(compile_pass, is_backward=True),
            partition_fn=min_cut_rematerialization_partition,
        )(module, examples)

    def _note(self, line: str) -> None:
        self.report.append(line)
        _logger.info("%s", line)
