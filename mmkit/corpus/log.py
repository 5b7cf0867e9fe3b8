"""What one pass over some files found and repaired, and the sentences that tell the user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
    lines_read: int = 0  # of a file that is read in ranges: the lines of the ranges so far
    has_looked_back: bool = False  # whether the second file's reading depended on the first

    @property
    def file(self) -> FileLog:
        """The file that is being read."""
        return self.files[-1]

    def previous_column(self) -> str | None:
        """What was read of the file before this one."""
        self.has_looked_back |= len(self.files) == 2
        return self.files[-2].column if len(self.files) > 1 else None

    def aside(self) -> "Log":
        """A log for looking at the start of this file again, whose findings are thrown away."""
        return Log(self.skip_bad, [replace(file) for file in self.files[-2:]])

    def can_append(self, piece: "Log", *, continues: bool) -> bool:
        """Whether a piece that was read with a log of its own gave just what it would have given with this one.

        That log begins with a stand-in for the previous file. If the piece `continues` that file, its line numbers
        are too low. So a piece with a sentence to tell is refused for as long as there is room for the sentence.
        """
        sentences = zip(
            (self.skipped, self.guesses, self.warnings),
            (piece.skipped, piece.guesses, piece.warnings),
            strict=True,
        )
        if any(theirs and len(ours) < _MAX_EXAMPLES for ours, theirs in sentences):
            return False
        if continues:
            return piece.file.column == self.file.column
        return not piece.has_looked_back or piece.files[0].column == (self.file.column if self.files else "")

    def append(self, piece: "Log", *, continues: bool) -> None:
        """Take over the log of the next piece, which `can_append` has passed."""
        if continues:
            self.file.records += piece.file.records
            self.file.crlf |= piece.file.crlf
            self.lines_read += piece.lines_read
        else:
            self.files += piece.files[1:]
            self.lines_read = piece.lines_read
        self.repairs.update(piece.repairs)
        self.ignored = (self.ignored + piece.ignored)[:_MAX_EXAMPLES]
        self.candidates = self.candidates or piece.candidates
        self.is_grouped |= piece.is_grouped
        for name, error in piece.missing.items():
            self.missing[name] = error and self.missing.get(name, error)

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
