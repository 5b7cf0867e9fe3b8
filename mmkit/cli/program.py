"""Builds the Typer program. It is the one place where an error becomes a message and an exit status."""

import sys
import warnings
from collections.abc import Iterable
from importlib import import_module

import typer

from mmkit import __version__
from mmkit.cli.options import with_flags
from mmkit.cli.output import fail, warn
from mmkit.errors import InputError, explained


def _version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_version, help="Print the version."),
) -> None:
    """Korean Tokenizer Lab: split Korean, train vocabularies, and see what their size buys and costs."""


def build(commands: Iterable[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in commands:
        command = import_module(f"mmkit.cli.commands.{name}").command
        app.command(name)(with_flags(command, name))
    return app


def run(app: typer.Typer, args: list[str]) -> None:
    """Runs a command, and always ends by raising SystemExit. A library's Python warning becomes one plain line."""
    try:
        with explained(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(message)
            app(args, prog_name="mm")
    except InputError as error:
        fail(error.message)
        sys.exit(2)
