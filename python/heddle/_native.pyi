from collections.abc import Mapping, Sequence

from ._frameworks import Framework
from ._sizes import Formula

_Declared = tuple[str, tuple[Formula, ...], str]

version: str
xla_gpu_handler: object
xla_host_handler: object

def describe(array: object, role: str, /) -> tuple[tuple[int, ...], str, tuple[int, ...]]: ...
def is_plain(value: object, /) -> bool: ...
def result_shape(spec: str, sizes: Mapping[str, int], /) -> list[int | str]: ...
def run_tool(arguments: Sequence[bytes], /) -> int: ...
def add_nvrtc_folder(folder: bytes, /) -> None: ...

class Outline:
    def __init__(self, shape: Sequence[int], dtype: str, /) -> None: ...

class Spec:
    @staticmethod
    def from_file(path: bytes, /) -> Spec: ...
    @staticmethod
    def from_text(json: bytes, /) -> Spec: ...

class Context:
    def __init__(
        self,
        cache_dir: bytes,
        shared_cache_dirs: Sequence[bytes],
        memory_only: bool,
        disk_limit_bytes: int | None,
        memory_limit_bytes: int | None,
        compile: bool,
        tuning_file: bytes,
        /,
    ) -> None: ...
    def load_bundle(self, path: bytes, /) -> None: ...

class Plans:
    name: str
    canonical: str
    fixed_sizes: dict[str, int]
    launch_sizes: list[str]
    signature: tuple[list[_Declared], list[_Declared], list[_Declared]]
    in_place: bool
    is_double: bool
    has_named_outputs: bool
    outputs: list[tuple[str, str, bool, str | None]]
    operands: dict[str, bool]
    def __init__(
        self, context: Context, spec: Spec, sizes: Mapping[str, int], simulated: bool, /
    ) -> None: ...
    def run(
        self,
        input: object,
        outputs: list[object],
        values: dict[str, object],
        results: list[object],
        framework: Framework,
        like: object,
        stream: int,
        /,
    ) -> None: ...
    def trace(
        self, input: object, values: Mapping[str, object], device: int, /
    ) -> tuple[list[tuple[int, ...]], int, list[int]]: ...
    def prepare(self, device: int, /) -> None: ...
    def check_sizes(self, sizes: Mapping[str, int], /) -> None: ...
    def kernel_count(self, sizes: Mapping[str, int], device: int, /) -> int: ...
    def workspace_bytes(self, sizes: Mapping[str, int], device: int, /) -> int: ...
    def explanation(self, sizes: Mapping[str, int], device: int, /) -> str: ...
    def tune(self, sizes: Mapping[str, int], seconds: float, device: int, /) -> None: ...
    def gradient(
        self, of: Sequence[str], through: Sequence[str], conjugates: bool, /
    ) -> tuple[str, str, list[str], list[str], list[bool]]: ...
    def split(
        self,
        sizes: dict[str, int],
        mesh: list[int],
        arrays: dict[str, list[int | None]],
        outputs: dict[str, list[int | None]],
        needs_even_outputs: bool,
        /,
    ) -> str: ...
    def with_batch_axis(self, arrays: set[str], /) -> str | None: ...
