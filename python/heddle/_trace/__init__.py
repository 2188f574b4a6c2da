"""Traces numpy's functions into a spec.

A `Traced` array is a node of a graph, and numpy hands its functions on such arrays to the modules here. So
code with numpy's names, theirs included, builds that graph, and `write` turns it into a spec.
"""

from . import dtypes, elementwise, indexing, sums, transforms, views  # noqa: F401  They fill the tables of `array`.
from .array import Traced, source
from .extent import Extent
from .writer import Written, write

__all__ = ["Extent", "Traced", "Written", "dtypes", "source", "write"]
