"""Contexts and plans."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from . import _native
from ._errors import ArgumentError
from ._frameworks import Framework, Jax, export, framework_of
from ._options import Path, as_device, as_flag, as_limit, as_named, as_path, as_paths, as_size
from ._spec import Spec, read

Backend = Literal["gpu", "sim"]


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

    def prepare(self, device: object = 0) -> None:
        """Compiles and loads now whatever any call on this GPU could need.

        `device` is its number, a name like "cuda:0", or a device of PyTorch, CuPy or JAX.
        """
        self._native.prepare(as_device(device))

    def __call__(
        self, x: Any, named: Mapping[str, Any] | None = None, /, *, out: Any = None, **values: Any
    ) -> Any:
        """Runs on the framework's current stream, and returns `out` or a new array like `x`.

        Operands and scalars go by name. Named sizes are read off the arrays, or else go by name too.
        A planar array is a pair (real, imaginary). `named` holds more values, such as one named `out`.
        """
        if named is not None:
            values = joined(named, values)
        like = x[0] if type(x) is tuple and len(x) > 0 else x
        return self._call(framework_of(like, "input"), like, x, out, values)

    def _call(self, framework: Framework, like: Any, x: Any, out: Any, values: dict[str, Any]) -> Any:
        if type(framework) is Jax:
            if out is not None:
                raise ArgumentError("JAX's arrays are immutable, so they cannot be out=")
            return (self._call_jax or self._meet_jax())(x, values)
        if framework.is_tracing():
            return framework.untraced(self._call)(framework, like, x, out, values)
        for name in self._operands:
            if name in values:
                values[name] = export(framework, values[name], name)
        if out is None and self._in_place:
            out = x
        overwritten = out

        def allocate(shape: tuple[int, ...]) -> object:
            nonlocal out
            out = framework.empty(shape, self._dtype, like)
            if not self._planar:
                return framework.lend(out)
            out = out, framework.empty(shape, self._dtype, like)
            return export(framework, out, "output")

        self._run(
            framework.export(x, "input") if x is like else export(framework, x, "input"),
            allocate if out is None else export(framework, out, "output"),
            values,
            lambda size: framework.workspace(size, like),
            framework.stream(like),
            framework.waits,
        )
        if overwritten is not None:
            framework.mark_written(overwritten)
            if self._in_place and x is not overwritten:
                framework.mark_written(x)
        return out

    def _meet_jax(self) -> Callable[[Any, dict[str, Any]], Any]:
        from ._jax import caller

        self._call_jax = caller(self._native)
        return self._call_jax


def joined(named: object, values: dict[str, Any]) -> dict[str, Any]:
    """The values of a call that has a dict of them beside its keywords."""
    if hasattr(named, "__dlpack__") or isinstance(named, tuple):
        raise ArgumentError("only the input goes by position: operands go by name, and the result to out=")
    others = as_named(named, "the values")
    if twice := others.keys() & values.keys():
        raise ArgumentError(f"'{min(twice)}' is given twice")
    return others | values


class Context:
    """Makes plans with settings of its own. Notices go to the logger `heddle`."""

    def __init__(
        self,
        *,
        cache_dir: Path = "",
        shared_cache_dirs: Iterable[Path] = (),
        memory_only: bool = False,
        disk_limit_bytes: float | None = None,
        memory_limit_bytes: float | None = None,
        compile: bool = True,
        tuning_file: Path = "",
    ) -> None:
        self._native = _native.Context(
            as_path(cache_dir, "cache_dir"),
            as_paths(shared_cache_dirs, "shared_cache_dirs"),
            as_flag(memory_only, "memory_only"),
            as_limit(disk_limit_bytes, "disk_limit_bytes"),
            as_limit(memory_limit_bytes, "memory_limit_bytes"),
            as_flag(compile, "compile"),
            as_path(tuning_file, "tuning_file"),
        )

    def load_bundle(self, path: Path) -> None:
        """Adds what `heddle precompile` wrote."""
        self._native.load_bundle(as_path(path, "the bundle's path"))

    def plan(self, spec: Spec, *, sizes: Mapping[str, int] | None = None, backend: Backend = "gpu") -> Plan:
        """As `heddle.plan`."""
        if backend not in ("gpu", "sim"):
            raise ArgumentError(f'backend is "gpu" or "sim", not {backend!r}')
        given = {} if sizes is None else as_named(sizes, "sizes")
        fixed = {name: as_size(value, f"size '{name}'") for name, value in given.items()}
        return Plan(_native.Plans(self._native, read(spec), fixed, backend == "sim"))


_context: Context | None = None


def plan(spec: Spec, *, sizes: Mapping[str, int] | None = None, backend: Backend = "gpu") -> Plan:
    """Validates a spec, given as a dict, JSON text or a path, and returns a plan to call on arrays.

    `sizes` fixes named sizes. With `backend="sim"` the plan runs on host arrays, in the simulator.
    """
    global _context
    _context = _context or Context()
    return _context.plan(spec, sizes=sizes, backend=backend)
