"""Declares a set of options once, as a frozen dataclass that the command, the API, the task and the page share.

    @dataclass(frozen=True)
    class TrainOptions:
        reserve: int = option(0, "Keep N spare ids for tokens added later.", metavar="N")

A command that takes a `TrainOptions` then has the flag `--reserve`; see `cli/options.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Flag:
    """How a field is given on the command line."""

    help: str
    name: str | None = None
    metavar: str | None = None
    parse: Callable[[Any], Any] | None = None


def option(
    default: T,
    help: str,
    *,
    flag: str | None = None,
    metavar: str | None = None,
    parse: Callable[[Any], Any] | None = None,
) -> T:
    """A dataclass field that is also a flag, named after the field unless `flag` names it.

    A field whose default is `()` or whose type is a tuple gives a repeatable flag. `parse` turns the text that
    was typed (a list of texts for a repeatable flag) into the field's value.
    """
    return field(default=default, metadata={"flag": Flag(help, flag, metavar, parse)})
