"""How the library's errors and notices reach Python."""

import logging
import re


class Error(Exception):
    """Any failure of Heddle's."""


class SpecError(Error, ValueError):
    """The spec is wrong; the message names the place."""


class ArgumentError(Error, ValueError):
    """An array, a value, an option or a file does not suit the plan."""


class TraceError(Error, TypeError):
    """A function does something that `fuse` cannot follow; the message names the line."""


class NoGpuError(Error):
    """There is no CUDA driver, or no device."""


class NoCompilerError(Error):
    """NVRTC is needed and cannot be loaded, or compiling is switched off."""


class OutOfMemoryError(Error, MemoryError):
    """A workspace or a table does not fit on the GPU."""


# By the values of heddle::ErrorKind.
_CLASSES = {0: SpecError, 1: ArgumentError, 2: NoGpuError, 3: NoCompilerError, 5: OutOfMemoryError}


def error_for(kind: int, message: bytes) -> Error:
    return _CLASSES.get(kind, Error)(message.decode(errors="replace"))


def by_key_alone(error: Error) -> Error:
    """Drops lines and columns, which mean nothing in a spec that was never text."""
    error.args = (re.sub(r" \(line \d+, column \d+\)", "", str(error)),)
    return error


def log(message: bytes) -> None:
    logging.getLogger("heddle").warning("%s", message.decode(errors="replace"))
