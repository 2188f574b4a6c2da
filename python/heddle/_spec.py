"""Specs as Python gives them: a dict, JSON text or a path."""

import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any

from . import _native
from ._errors import ArgumentError, SpecError
from ._options import Path, as_path

Spec = Mapping[str, Any] | Path

# A brace or a comment, perhaps behind a byte-order mark. No usual path starts so.
_JSON_START = re.compile(r"\ufeff?\s*(\{|/\*|(//|#).*[\r\n])")


def _plain(value: Any) -> Any:
    """Turns into what JSON can hold the numbers, lists and dtypes of Python and of array libraries."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if any(value is builtin for builtin in (int, float, complex)):
        raise SpecError(
            f"libraries differ on the width of Python's {value.__name__}; name a dtype that has one"
        )
    if type(value).__name__ == "SymInt":  # Under `torch.compile`, which then guards on the number.
        return int(value)
    if hasattr(value, "tolist") and not isinstance(value, type):
        return _plain(value.tolist())
    if isinstance(value, type) or type(value).__name__.lower().endswith("dtype"):
        return getattr(value, "__name__", str(value)).removeprefix("torch.")
    raise SpecError(f"a spec cannot hold {value!r}")


def fingerprint(part: Any) -> str:
    """Differs whenever a part of a spec does. `repr` alone would round tensors and shorten arrays."""
    return repr(part if _native.is_plain(part) else _plain(part))


def read(spec: Spec) -> _native.Spec:
    if isinstance(spec, Mapping):
        return _native.Spec.from_text(json.dumps(_plain(spec)).encode())
    if isinstance(spec, str) and _JSON_START.match(spec):
        return _native.Spec.from_text(spec.encode(errors="surrogatepass"))
    if isinstance(spec, str | os.PathLike):
        return _native.Spec.from_file(as_path(spec, "the spec's path"))
    raise ArgumentError(f"a spec is a dict, JSON text or a path, not a {type(spec).__name__}")
