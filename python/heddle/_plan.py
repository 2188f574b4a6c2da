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
        self._outputs = native.outputs
        self._names = [name for name, *_ in self._outputs] if native.has_named_outputs else None
        self._overwrites = [(k, array) for k, (*_, array) in enumerate(self._outputs) if array is not None]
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

        For a spec with `outputs` the result is a dict by name, and `out` is a dict of some or all of them.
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
        results = [out] if self._names is None else _in_order(self._names, out)
        written = []
        for k, name in self._overwrites:
            overwritten = x if name == "input" else values.get(name)
            if results[k] is None:
                results[k] = overwritten
            elif results[k] is not overwritten:
                written.append(overwritten)
        for name in self._operands:
            if name in values:
                values[name] = export(framework, values[name], name)
        lent_input = framework.export(x, "input") if x is like else export(framework, x, "input")
        lent: list[object] = [None] * len(results)
        for k, array in enumerate(results):
            if array is not None:
                lent[k] = export(framework, array, self._outputs[k][0])
                written.append(array)

        def allocate(k: int, shape: tuple[int, ...]) -> object:
            name, dtype, planar, _ = self._outputs[k]
            results[k] = array = framework.empty(shape, dtype, like)
            if not planar:
                return framework.lend(array)
            results[k] = array, framework.empty(shape, dtype, like)
            return export(framework, results[k], name)

        self._run(
            lent_input,
            lent,
            values,
            allocate,
            lambda size: framework.workspace(size, like),
            framework.stream(like),
            framework.waits,
        )
        for array in written:
            framework.mark_written(array)
        return results[0] if self._names is None else dict(zip(self._names, results, strict=True))

    def _meet_jax(self) -> Callable[[Any, dict[str, Any]], Any]:
        from ._jax import caller

        self._call_jax = caller(self._native)
        return self._call_jax


def _in_order(names: list[str], out: object) -> list[Any]:
    """The arrays of `out` for these outputs, with None for each that it lacks."""
    given = {} if out is None else as_named(out, "for a spec with outputs, out")
    if unknown := given.keys() - names:
        raise ArgumentError(f"the spec has no output '{min(unknown)}', only {', '.join(names)}")
    return [given.get(name) for name in names]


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
