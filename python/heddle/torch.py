"""Heddle's back end for `torch.compile`.

Importing this also registers the operator `heddle::run`, which a saved graph needs before it is loaded.
"""

from typing import Any

from . import _torch_operator  # noqa: F401
from ._compiler.backend import Backend

__all__ = ["Backend", "backend"]


def backend(graph: Any, examples: Any, **options: Any) -> Any:
    """What `torch.compile(f, backend="heddle")` finds."""
    return Backend()(graph, examples, **options)
