"""What one pass over some files found and repaired, and the sentences that tell the user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Literal, NamedTuple

from mmkit.errors import InputError
from mmkit.i18n import Message, msg

Repair = Literal[
    "skipped",
    "composed",
    "kept_decomposed",
    "surrogates",
    "blank",
    "title_rows",
    "placeholders",
    "ignored",
    "without_text",
]
_MAX_EXAMPLES = 5


class Records(NamedTuple):
    """A run of records as a format's reader found them."""

    texts: list[str]
    sources: list[str] | None = None  # one for each text; None or "" where the file is the source

    def keeping(self, kept: Sequence[object]) -> "Records":
        return Records(list(compress(self.texts, kept)), self.sources and list(compress(self.sources, kept)))


@dataclass(frozen=True)
class TextColumn:
    """A column or JSON path that holds text, which the user may choose to read."""

    name: str
    sample: str
    share: float  # of the characters of all candidates, in the file's first records


@dataclass
class FileLog:
    name: str
    format: str = ""
    encoding: str = "UTF-8"
    crlf: bool = False
    column: str = ""
    records: int = 0

    @property
    def encoding_and_line_ends(self) -> str:
        return f"{self.encoding}, CRLF" if self.crlf else self.encoding


@dataclass
class Log:
    skip_bad: bool = False
    files: list[FileLog] = field(default_factory=list)
    repairs: Counter[Repair] = field(default_factory=Counter)
    skipped: list[Message] = field(default_factory=list)  # the first few broken records
    ignored: list[str] = field(default_factory=list)  # the first few files and sheets of another kind
    guesses: list[Message] = field(default_factory=list)  # the first few choices made for the user
    warnings: list[Message] = field(default_factory=list)  # the first few files that look misread
    candidates: list[TextColumn] = field(default_factory=list)  # of the first file that has columns
    # For each field that was asked for, the error to raise if no file has it, or None once one has.
    missing: dict[str, InputError | None] = field(default_factory=dict)
    is_grouped: bool = False  # whether some file had the column to group by
    without_text: list[InputError] = field(default_factory=list)  # why each such file was left out
    last_document: tuple[object, Any] | None = None  # the previous JSON file's keys, and its reader

    @property
    def file(self) -> FileLog:
        """The file that is being read."""
        return self.files[-1]

    def broken(self, number: int, reason: Message, unit: Literal["line", "row"] = "line") -> None:
        """Raise for a record that cannot be read, or count it if broken records are to be skipped."""
        place = msg(f"corpus.at_{unit}", file=self.file.name, number=number, reason=reason)
        if not self.skip_bad:
            raise InputError("corpus.broken", fault=place)
        self.repairs["skipped"] += 1
        if len(self.skipped) < _MAX_EXAMPLES:
            self.skipped.append(place)

    def count(self, repair: Repair, times: int) -> None:
        if times:
            self.repairs[repair] += times

    def warn(self, warning: Message) -> None:
        if len(self.warnings) < _MAX_EXAMPLES:
            self.warnings.append(warning)

    def ignore(self, name: str) -> None:
        self.repairs["ignored"] += 1
        if len(self.ignored) < _MAX_EXAMPLES:
            self.ignored.append(name)

    def guess(self, choice: Message) -> None:
        if len(self.guesses) < _MAX_EXAMPLES:
            self.guesses.append(choice)


def notes(*logs: Log) -> list[Message]:
    """Sentences about encodings other than UTF-8, guesses, repairs and skipped records."""
    repairs = sum((log.repairs for log in logs), Counter[Repair]())
    ignored = ", ".join(name for log in logs for name in log.ignored)
    recoded: dict[str, list[str]] = {}
    for file in (file for log in logs for file in log.files if not file.encoding.startswith("UTF-8")):
        recoded.setdefault(file.encoding, []).append(file.name)
    return [
        *(
            msg("corpus.recoded", file=names[0], encoding=encoding)
            if len(names) == 1
            else msg("corpus.recoded_many", file=names[0], count=len(names), encoding=encoding)
            for encoding, names in recoded.items()
        ),
        *(guess for log in logs for guess in log.guesses),
        *(msg(f"corpus.repair_{kind}", count=n, names=ignored) for kind, n in sorted(repairs.items())),
        *(msg("corpus.was_skipped", fault=place) for log in logs for place in log.skipped),
    ]
