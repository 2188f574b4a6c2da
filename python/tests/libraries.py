"""The array libraries that a test can ask for, through the fixture `library`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import heddle
import pytest


@dataclass
class Library:
    module: Any
    backend: Any
    put: Callable[[Any], Any]
    get: Callable[[Any], Any]

    def plan(self, spec: Any) -> heddle.Plan:
        return heddle.plan(spec, backend=self.backend)


def using(*names: str) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("library", names, indirect=True)


TORCH = ("torch-sim", "torch-gpu")
JAX = ("jax-sim", "jax-gpu")
MUTABLE = (*TORCH, "cupy-gpu")
