"""The `heddle` command."""

import os
import signal
import sys

from . import _native


def main() -> int:
    # Python's own handlers would not run until the command had ended.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    return _native.run_tool([os.fsencode(argument) for argument in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
