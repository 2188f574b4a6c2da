"""Contexts and plans."""

import functools
import itertools
import json
import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

from . import _native
from ._errors import ArgumentError, Error, by_key_alone
from ._frameworks import Framework, Jax, export, framework_of, is_compiling, known_framework
from ._options import (
    DEFAULT_BACKEND,
    Backend,
    Path,
    as_device,
    as_flag,
    as_limit,
    as_named,
    as_path,
    as_paths,
    as_sizes,
)
from ._sizes import evaluate
from ._spec import Spec, read

Sizes = Mapping[str, int] | None

_PICKLE_VERSION = 1
_PLAIN_NUMBERS = (float, int, complex)
_by_key: "weakref.WeakValueDictionary[str, Plan]" = weakref.WeakValueDictionary()
"""One plan for each key. Equal plans displace each other here, so `_alive` has them all."""
_alive: "weakref.WeakValueDictionary[int, Plan]" = weakref.WeakValueDictionary()
_context_numbers = itertools.count()


class Plan:
    """A pipeline, compiled for each GPU on its first call there. Get one from `heddle.plan`.

    Wherever a method takes `sizes`, they are those that the plan leaves to each call. A `device` is a GPU's
    number, a name like "cuda:0", or a device of PyTorch, CuPy or JAX.
    """

    def __init__(
        self,
        native: _native.Plans,
        context: "Context",
        backend: Backend,
        has_text: bool,
        fixed_sizes: Mapping[str, int],
    ) -> None:
        self._native = native
        self._context = context
        self._backend = backend
        self._has_text = has_text
        self._fixed_sizes = fixed_sizes
        self._description = json.dumps(
            [backend, json.loads(native.canonical), fixed_sizes], separators=(",", ":")
        )
        # PyTorch's operator knows a plan by this, which tells apart the equal plans of two contexts.
        self._key = self._description if context is _context else f"{self._description}#{context._number}"
        _by_key[self._key] = _alive[id(self)] = self
        self._run = native.run
        self._operands = native.operands
        self._scalars = [name for name, *_ in native.signature[1]]
        self._outputs = native.outputs
        self._names = [name for name, *_ in self._outputs] if native.has_named_outputs else None
        self._overwrites = [(k, array) for k, (*_, array) in enumerate(self._outputs) if array is not None]
        self._call_jax: Callable[[Any, dict[str, Any]], Any] | None = None
        self._function: Any = None
        self._checked_gradients: set[tuple[str, ...]] = set()

    def __repr__(self) -> str:
        return f"<heddle.Plan {self._native.name}>"

    def __deepcopy__(self, memo: object) -> "Plan":
        """A plan never changes, so copies of a model that holds one can share it."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (
            _PICKLE_VERSION,
            self._description,
            None if self._context is _context else self._context,
        )

    def _like(self, spec: Mapping[str, Any]) -> "Plan":
        return self._context.plan(spec, backend=self._backend)

    def _drop_fixed_sizes(self, values: dict[str, Any]) -> None:
        """A call may repeat them. The native half of an unpickled plan does not know their names."""
        for name, size in self._fixed_sizes.items():
            if values.pop(name, size) != size:
                raise ArgumentError(f"size '{name}' was fixed at {size} in the plan")

    def output_shape(self, sizes: Sizes = None) -> Any:
        """A tuple, or for a spec with `outputs` a dict of them by name."""
        given = as_sizes(sizes)
        self._native.check_sizes(given)
        shapes = {
            name: tuple(evaluate(extent, given) for extent in shape)
            for name, shape, _ in self._native.signature[2]
        }
        return shapes["output"] if self._names is None else shapes

    def kernel_count(self, sizes: Sizes = None, device: object = 0) -> int:
        """How many kernels a call runs."""
        return self._native.kernel_count(as_sizes(sizes), as_device(device))

    def workspace_bytes(self, sizes: Sizes = None, device: object = 0) -> int:
        """What a call borrows from its framework's allocator."""
        return self._native.workspace_bytes(as_sizes(sizes), as_device(device))

    def explain(self, sizes: Sizes = None, device: object = 0) -> str:
        """What `heddle explain` prints. It needs no GPU."""
        return self._native.explanation(as_sizes(sizes), as_device(device))

    def tune(self, sizes: Sizes = None, device: object = 0, *, seconds: float = 10) -> None:
        """Times the candidate schedules, unless the tuning file has them, and uses the best from then on."""
        is_number: bool = isinstance(seconds, Real)
        if not (is_number and seconds > 0):
            raise ArgumentError(f"seconds must be above 0, not {seconds!r}")
        if self._backend == "sim":
            raise ArgumentError("a plan that runs on the simulator cannot be tuned")
        self._native.tune(as_sizes(sizes), seconds, as_device(device))

    def gradient(self, of: Iterable[str] | str = "input", through: Iterable[str] | str = ()) -> "Plan":
        """The plan of the spec that `heddle gradient` writes, for arrays whose library has no gradients."""
        names = [
            list(map(str, given))
            if isinstance(given, Iterable) and not isinstance(given, str)
            else [str(given)]
            for given in (of, through)
        ]
        return self._like(json.loads(self._native.gradient(names[0], names[1], False)[0]))

    def prepare(self, device: object = 0) -> None:
        """Compiles and loads now whatever any call on this GPU could need."""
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
        if is_compiling():
            from ._torch import call_in_graph

            return call_in_graph(self, x, out, values)
        return self._call(x, out, values)

    def _call(self, x: Any, out: Any, values: dict[str, Any]) -> Any:
        like = x[0] if type(x) is tuple and len(x) > 0 else x
        framework = known_framework(type(like)) or framework_of(like, "input")
        try:
            if type(framework) is Jax:
                return self._call_in_jax(x, out, values)
            if not framework.is_recording():
                try:
                    return self._launch(framework, like, x, out, values)
                except ArgumentError:
                    if not framework.needs_operator((x, out, values)):
                        raise
            from ._torch import call

            return call(self, x, out, values)
        except Error as error:
            raise error if self._has_text else by_key_alone(error) from error.__cause__

    def _launch(self, framework: Framework, like: Any, x: Any, out: Any, values: dict[str, Any]) -> Any:
        """Runs the kernels behind the framework's back."""
        results = [out] if self._names is None else targets_in(self._names, out)
        written = self._place_overwrites(results, x, values) if self._overwrites else []
        if values:
            values = self._lent_values(framework, values)
        lent_input = framework.export(x, "input") if x is like else export(framework, x, "input")
        lent = results
        if out is not None or self._overwrites:
            lent = []
            for array in results:
                if array is None:
                    lent.append(None)
                else:
                    lent.append(export(framework, array, self._outputs[len(lent)][0]))
                    written.append(array)
        self._run(lent_input, lent, values, results, framework, like, framework.stream(like))
        for array in written:
            framework.mark_written(array)
        return results[0] if self._names is None else dict(zip(self._names, results, strict=True))

    def _place_overwrites(self, results: list[Any], x: Any, values: dict[str, Any]) -> list[Any]:
        """Makes what an output overwrites its result. Returns those whose result is another view of them."""
        others = []
        for k, name in self._overwrites:
            overwritten = x if name == "input" else values.get(name)
            if results[k] is None:
                results[k] = overwritten
            elif results[k] is not overwritten:
                others.append(overwritten)
        return others

    def _lent_values(self, framework: Framework, given: dict[str, Any]) -> dict[str, Any]:
        values = given.copy()
        for name in self._operands:
            if name in given:
                values[name] = export(framework, given[name], name)
        if self._fixed_sizes:
            self._drop_fixed_sizes(values)
        for name in self._scalars:
            if type(given.get(name)) not in _PLAIN_NUMBERS and framework.needs_operator([given.get(name)]):
                raise ArgumentError(f"scalar '{name}' must be a number")
        return values

    def _call_in_jax(self, x: Any, out: Any, values: dict[str, Any]) -> Any:
        if out is not None:
            raise ArgumentError("JAX's arrays are immutable, so they cannot be out=")
        if self._call_jax is None:
            from ._jax import caller

            self._call_jax = caller(self)
        return self._call_jax(x, values)


def targets_in(names: list[str], out: object) -> list[Any]:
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
        self._settings = (
            as_path(cache_dir, "cache_dir"),
            as_paths(shared_cache_dirs, "shared_cache_dirs"),
            as_flag(memory_only, "memory_only"),
            as_limit(disk_limit_bytes, "disk_limit_bytes"),
            as_limit(memory_limit_bytes, "memory_limit_bytes"),
            as_flag(compile, "compile"),
            as_path(tuning_file, "tuning_file"),
        )
        self._native = _native.Context(*self._settings)
        self._bundles: list[bytes] = []
        self._number = next(_context_numbers)

    @property
    def _compiles(self) -> bool:
        return self._settings[5]

    def __getstate__(self) -> Any:
        return self._settings, self._bundles

    def __setstate__(self, state: Any) -> None:
        self._settings, self._bundles = state
        self._number = next(_context_numbers)
        self._native = _native.Context(*self._settings)
        for bundle in self._bundles:
            self._native.load_bundle(bundle)

    def load_bundle(self, path: Path) -> None:
        """Adds what `heddle precompile` wrote."""
        bundle = as_path(path, "the bundle's path")
        self._native.load_bundle(bundle)
        self._bundles.append(os.path.abspath(bundle))

    def plan(self, spec: Spec, *, sizes: Sizes = None, backend: Backend = DEFAULT_BACKEND) -> Plan:
        """As `heddle.plan`."""
        if backend not in ("gpu", "sim"):
            raise ArgumentError(f'backend is "gpu" or "sim", not {backend!r}')
        has_text = not isinstance(spec, Mapping)
        try:
            native = _native.Plans(self._native, read(spec), as_sizes(sizes), backend == "sim")
            return Plan(native, self, backend, has_text, native.fixed_sizes)
        except Error as error:
            raise error if has_text else by_key_alone(error) from None


_context: Context | None = None


def plan(spec: Spec, *, sizes: Sizes = None, backend: Backend = DEFAULT_BACKEND) -> Plan:
    """Validates a spec, given as a dict, JSON text or a path, and returns a plan to call on arrays.

    `sizes` fixes named sizes. With `backend="sim"` the plan runs on host arrays, in the simulator.
    """
    global _context
    _context = _context or Context()
    return _context.plan(spec, sizes=sizes, backend=backend)


def restore(version: int, description: str, context: Context | None) -> Plan:
    """Pickles name this function, so it keeps its place."""
    if version > _PICKLE_VERSION:
        raise ArgumentError(f"this plan was pickled by a later Heddle, in version {version} of the format")
    backend, spec, fixed_sizes = json.loads(description)
    made = (context.plan if context else plan)(spec, backend=backend)
    return Plan(made._native, made._context, backend, False, fixed_sizes)


@functools.lru_cache(maxsize=256)
def _remade(description: str) -> Plan:
    return restore(_PICKLE_VERSION, description, None)


def plan_of(key: str) -> Plan:
    """A plan that has this key; or else an equal one of any context, or a new one in the default context."""
    found = _by_key.get(key)
    if found is None:
        description = key[: key.rindex("]") + 1]
        plans = [reference() for reference in _alive.valuerefs()]
        equal = [own for own in plans if own is not None and own._description == description]
        found = next((own for own in equal if own._key == key), equal[-1] if equal else None)
        found = _by_key[key] = found or _remade(description)
    return found
