"""Contexts and plans."""

import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, Literal

from . import _native
from ._errors import ArgumentError, SpecError
from ._frameworks import Framework, Jax, export, framework_of

Backend = Literal["gpu", "sim"]
Path = str | os.PathLike[str]
Spec = Mapping[str, Any] | Path

# A brace or a comment, perhaps behind a byte-order mark. No usual path starts so.
_JSON_START = re.compile(r"\ufeff?\s*(\{|//[^\n]*\n|/\*)")


class Plan:
    """A pipeline, compiled for each GPU on its first call there. Get one from `heddle.plan`."""

    def __init__(self, native: _native.Plans) -> None:
        self._native = native
        self._run = native.run
        self._operands = native.operands
        self._in_place = native.in_place
        self._planar = native.output_is_planar
        self._dtype = native.stored_output_dtype
        self._call_jax: Callable[[Any, dict[str, Any]], Any] | None = None

    def __repr__(self) -> str:
        return f"<heddle.Plan {self._native.name}>"

    def __deepcopy__(self, memo: object) -> "Plan":
        """A plan never changes, so copies of a model that holds one can share it."""
        return self

    def prepare(self, device: int = 0) -> None:
        """Compiles and loads now whatever any call on this GPU could need."""
        self._native.prepare(device)

    def __call__(self, x: Any, /, *, out: Any = None, **values: Any) -> Any:
        """Runs on the framework's current stream, and returns `out` or a new array like `x`.

        Operands and scalars go by name. Named sizes are read off the arrays, or else go by name too.
        A planar array is a pair (real, imaginary).
        """
        like = x[0] if type(x) is tuple and len(x) > 0 else x
        return self._call(framework_of(like, "input"), like, x, out, values)

    def _call(self, framework: Framework, like: Any, x: Any, out: Any, values: dict[str, Any]) -> Any:
        if type(framework) is Jax:
            if out is not None:
                raise ArgumentError("JAX's arrays are immutable, so they cannot be out=")
            return (self._call_jax or self._meet_jax())(x, values)
        for name in self._operands:
            if name in values:
                values[name] = export(framework, values[name], name)
        if out is None and self._in_place:
            out = x

        def allocate(shape: tuple[int, ...]) -> object:
            nonlocal out
            out = framework.empty(shape, self._dtype, like)
            if not self._planar:
                return framework.lend(out)
            out = out, framework.empty(shape, self._dtype, like)
            return export(framework, out, "output")

        self._run(
            framework.export(x) if x is like else export(framework, x, "input"),
            allocate if out is None else export(framework, out, "output"),
            values,
            framework.stream(like),
            framework.waits,
        )
        return out

    def _meet_jax(self) -> Callable[[Any, dict[str, Any]], Any]:
        from ._jax import caller

        self._call_jax = caller(self._native)
        return self._call_jax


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
    if hasattr(value, "tolist") and not isinstance(value, type):
        return _plain(value.tolist())
    if isinstance(value, type) or type(value).__name__.lower().endswith("dtype"):
        return getattr(value, "__name__", str(value)).removeprefix("torch.")
    raise SpecError(f"a spec cannot hold {value!r}")


def _read(spec: Spec) -> _native.Spec:
    if isinstance(spec, Mapping):
        return _native.Spec.from_text(json.dumps(_plain(spec)))
    if isinstance(spec, str) and _JSON_START.match(spec):
        return _native.Spec.from_text(spec)
    if isinstance(spec, str | os.PathLike):
        return _native.Spec.from_file(os.fsencode(spec))
    raise ArgumentError(f"a spec is a dict, JSON text or a path, not a {type(spec).__name__}")


def _size(name: str, value: Any) -> int:
    is_number: bool = isinstance(value, Real)
    if not (is_number and abs(value) < 2**63 and value % 1 == 0):
        raise ArgumentError(f"size '{name}' must be a 64-bit integer, not {value!r}")
    return int(value)


class Context:
    """Makes plans with settings of its own. Notices go to the logger `heddle`."""

    def __init__(
        self,
        *,
        cache_dir: Path = "",
        shared_cache_dirs: Iterable[Path] = (),
        memory_only: bool = False,
        disk_limit_bytes: int | None = None,
        memory_limit_bytes: int | None = None,
        compile: bool = True,
        tuning_file: Path = "",
    ) -> None:
        if isinstance(shared_cache_dirs, str | os.PathLike):
            shared_cache_dirs = [shared_cache_dirs]
        if min(disk_limit_bytes or 0, memory_limit_bytes or 0) < 0:
            raise ArgumentError("a limit cannot be negative")
        self._native = _native.Context(
            os.fsencode(cache_dir),
            [os.fsencode(folder) for folder in shared_cache_dirs],
            memory_only,
            disk_limit_bytes,
            memory_limit_bytes,
            compile,
            os.fsencode(tuning_file),
        )

    def load_bundle(self, path: Path) -> None:
        """Adds what `heddle precompile` wrote."""
        self._native.load_bundle(os.fsencode(path))

    def plan(self, spec: Spec, *, sizes: Mapping[str, int] | None = None, backend: Backend = "gpu") -> Plan:
        """As `heddle.plan`."""
        if backend not in ("gpu", "sim"):
            raise ArgumentError(f'backend is "gpu" or "sim", not {backend!r}')
        fixed = {name: _size(name, value) for name, value in (sizes or {}).items()}
        return Plan(_native.Plans(self._native, _read(spec), fixed, backend == "sim"))


_context: Context | None = None


def plan(spec: Spec, *, sizes: Mapping[str, int] | None = None, backend: Backend = "gpu") -> Plan:
    """Validates a spec, given as a dict, JSON text or a path, and returns a plan to call on arrays.

    `sizes` fixes named sizes. With `backend="sim"` the plan runs on host arrays, in the simulator.
    """
    global _context
    _context = _context or Context()
    return _context.plan(spec, sizes=sizes, backend=backend)
