"""Turns options into what the extension takes, or else says which one is wrong. `role` is its name."""

import os
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal, cast

from ._errors import ArgumentError

Path = str | os.PathLike[str]
Backend = Literal["gpu", "sim"]

DEFAULT_BACKEND = cast(Backend, os.environ.get("HEDDLE_BACKEND") or "gpu")
_CURRENT_DEVICE = -1  # As in heddle::PlanOptions.


def _whole(value: Any, least: int, end: int) -> int | None:
    """Takes `1e9` and array libraries' integers too."""
    number = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    is_real: bool = isinstance(number, Real)
    return int(number) if is_real and least <= number < end and number % 1 == 0 else None


def as_limit(value: Any, role: str) -> int | None:
    limit = _whole(value, 0, 2**64)
    if limit is None and value is not None:
        raise ArgumentError(f"{role} must be a whole number, not negative and below 2**64; it is {value!r}")
    return limit


def as_flag(value: Any, role: str) -> bool:
    flag = _whole(value, 0, 2)
    if flag is None:
        raise ArgumentError(f"{role} must be True or False, not {value!r}")
    return bool(flag)


def as_path(value: Any, role: str) -> bytes:
    try:
        path = os.fsencode(value)
    except (TypeError, UnicodeError):
        path = None
    if path is None or b"\0" in path:
        raise ArgumentError(f"{role} must be a path, not {value!r}")
    return path


def as_paths(value: Any, role: str) -> list[bytes]:
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return [as_path(path, role) for path in (value if several else [value])]


def as_named(value: Any, role: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ArgumentError(f"{role} must be a dict by name, not a {type(value).__name__}")
    for name in value:
        if not isinstance(name, str):
            raise ArgumentError(f"{role} must be a dict by name, and has the key {name!r}")
    return dict(value)


def as_size(value: Any, role: str) -> int:
    size = _whole(value, -(2**63), 2**63)
    if size is None:
        raise ArgumentError(f"{role} must be a 64-bit integer, not {value!r}")
    return size


def as_sizes(value: Any) -> dict[str, int]:
    given = {} if value is None else as_named(value, "sizes")
    return {name: as_size(size, f"size '{name}'") for name, size in given.items()}


def as_device(value: Any) -> int:
    """The ordinal of a GPU. PyTorch's and JAX's devices print as "cuda:0", and CuPy's has an `id`."""
    if named := re.fullmatch(r"cuda(?::([0-9]{1,9}))?", str(value)):
        return int(getattr(value, "local_hardware_id", named[1] or _CURRENT_DEVICE))
    of_cupy = type(value).__module__ == "cupy.cuda.device"
    ordinal = _whole(value.id if of_cupy else value, _CURRENT_DEVICE, 2**31)
    if ordinal is None:
        raise ArgumentError(
            f"device must be a GPU's number, a name like \"cuda:0\" or a framework's GPU, not {value!r}"
        )
    return ordinal
