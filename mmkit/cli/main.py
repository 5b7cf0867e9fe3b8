"""The table of commands, and the one place where a fault becomes a message and an exit status."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from mmkit import __version__
from mmkit.cli.output import fail
from mmkit.errors import InputError, explained

COMMANDS = (
    *("app", "lab", "check", "split", "train", "extend", "measure", "sweep"),
    *("corpus", "count", "parity", "doctor", "race", "decide", "fetch", "info"),
)


def _version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_version, help="Print the version."),
) -> None:
    """Korean Tokenizer Lab: split Korean, train vocabularies, and see what their size buys and costs."""


def main(args: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Korean Windows is CP949, which lacks much
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if args is None and sys.argv[1:2] != ["app"]:
        # A command is short and makes few cycles; collecting among Numba's objects costs it half a second.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    args = list(sys.argv[1:] if args is None else args)
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    # Only the command that was asked for is imported, so none pays for another's libraries.
    for name in [args[0]] if args and args[0] in COMMANDS else COMMANDS:
        app.command(name)(import_module(f"mmkit.cli.commands.{name}").command)
    try:
        with explained():
            app(args, prog_name="mm")
    except InputError as error:
        fail(error.message)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == 130:  # how Typer ends on Ctrl-C
            fail("Interrupted. Saved tokenizers and earlier exports are unchanged.")
        raise


def info() -> None:
    main(["info", *sys.argv[1:]])
