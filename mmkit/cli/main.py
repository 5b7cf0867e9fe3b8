"""The entry of `mm`, and its table of commands.

This file imports only the standard library, so that Ctrl-C is handled from the first moment.
"""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

COMMANDS = (
    *("app", "lesson", "lab", "check", "split", "train", "extend", "measure", "compare", "encode", "sweep"),
    *("corpus", "count", "parity", "doctor", "convert", "race", "decide", "adapt", "trim", "fetch", "info"),
)
INTERRUPTED_STATUS = 130  # what shells, and Typer, report after Ctrl-C
_INTERRUPTED = "Error: Interrupted. Saved tokenizers and earlier exports are unchanged.\n"


def main(args: Sequence[str] | None = None) -> None:
    """Runs a command. Without `args`, this is the whole process and takes them from the command line."""
    handles_ctrl_c = args is None and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if handles_ctrl_c:
        signal.signal(signal.SIGINT, _leave_at_once)
    if args is None and sys.argv[1:2] != ["app"]:
        # Looking for reference cycles among Numba's objects costs half a second, and a command makes few.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Korean Windows is CP949, which lacks much
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    args = list(sys.argv[1:] if args is None else args)

    from mmkit.cli import program

    # Only the command that was asked for is imported, so that none waits for another's libraries.
    app = program.build([args[0]] if args and args[0] in COMMANDS else COMMANDS)
    try:
        if handles_ctrl_c:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        program.run(app, args)
    except (KeyboardInterrupt, SystemExit) as stop:
        if isinstance(stop, SystemExit) and stop.code != INTERRUPTED_STATUS:
            raise
        sys.stderr.write(_INTERRUPTED)
        sys.exit(INTERRUPTED_STATUS)


def _leave_at_once(*_: object) -> None:
    """Ctrl-C during imports. Nothing needs cleaning up yet, and a library might turn an exception into another."""
    os.write(2, _INTERRUPTED.encode())
    os._exit(INTERRUPTED_STATUS)


def info() -> None:
    sys.argv.insert(1, "info")
    main()
