"""Results on stdout; progress and warnings on stderr. Users' text is never markup or a control code."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from mmkit.i18n import Message
from mmkit.progress import Clock, Progress, Step

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_LOG_EVERY_SECONDS = 5  # for a log file, which cannot redraw a bar


def printable(value: object) -> str:
    """The text with terminal control characters spelt out; line breaks stay."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def say(line: object = "") -> None:
    print(printable(line))


def note(line: object) -> None:
    print(printable(line), file=sys.stderr)


def warn(line: object) -> None:
    note(f"Warning: {line}")


def show_findings(findings: Iterable[Message]) -> None:
    for finding in findings:
        warn(finding)


def fail(line: object) -> None:
    note(f"Error: {line}")


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1) -> None:
    """The first `text_columns` are aligned left and the rest, the figures, right."""
    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(
            Text(printable(title)), justify="left" if index < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell).replace("\n", "\\n")) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback that draws a bar on a terminal, and logs a line now and then elsewhere."""
    console, clock, logged_at = Console(stderr=True), Clock(), time.monotonic()
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[amount]}"),
    )
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        # Rich cannot unset a bar's total, so there is one bar for steps with a total and one for those without.
        tasks: dict[bool, TaskID] = {}

        def show(step: Step) -> None:
            nonlocal logged_at
            amount, known = str(clock.describe(step) or ""), step.total is not None
            if known not in tasks:
                tasks[known] = bars.add_task("", total=step.total, amount="")
            for kind, task in tasks.items():
                bars.update(task, visible=kind == known)
            bars.update(
                tasks[known],
                description=printable(step.stage),
                completed=step.done,
                total=step.total,
                amount=amount,
            )
            if not console.is_terminal and time.monotonic() - logged_at > _LOG_EVERY_SECONDS:
                logged_at = time.monotonic()
                note(f"{step.stage}  {amount}")

        yield show
