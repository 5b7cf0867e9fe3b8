"""Which columns or keys look like text, and how they are offered to the user."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from mmkit.corpus.log import Log, TextColumn
from mmkit.corpus.names import nfc
from mmkit.errors import InputError

TEXT, SOURCE = "text", "source"
CHAT_KEYS = ("conversations", "messages")
Columns = Mapping[str, Sequence[object]]  # the first cells under each name

_BOOKKEEPING = re.compile(
    r"(.*[_ .])?(id|idx|index|no|guid|uuid|url|link|label|date|time|timestamp|lang|language|split|source)\d*"
    r"|번호|순번|날짜|일자|출처|라벨|레이블|타임스탬프"
)
_WORD = re.compile(r"[A-Za-z]{2}|[^\W\d\x00-\x7f]")
NUMBER = re.compile(r"\W*\d(?:[\d\W년월일T]|오전|오후|[AP]M|GMT)*+")  # or a date, with its time
_MAX_NAMED, _MAX_SHOWN_CHARS = 30, 60


class ColumnError(InputError):
    """The user must say which columns hold the text. `candidates` has the choices."""

    def __init__(self, key: str, columns: Columns, /, **params: object) -> None:
        self.candidates = candidates(columns)
        self.columns = tuple(candidate.name for candidate in self.candidates)
        samples = "".join(f"\n  {shown(c.name)} ({c.share:.0%}): {c.sample}" for c in self.candidates)
        super().__init__(key, columns=quoted(self.columns), samples=samples, **params)

    def __reduce__(self) -> tuple[Any, ...]:
        """A log that holds this error comes back from a worker process."""
        return InputError.__new__, (ColumnError, *self.args), vars(self)


def shown(text: str) -> str:
    """The text on one short line."""
    line = nfc(" ".join(text[: 10 * _MAX_SHOWN_CHARS].split()))
    return line if len(line) <= _MAX_SHOWN_CHARS else line[:_MAX_SHOWN_CHARS] + "…"


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"“{shown(name)}”" for name in names)


def strings(cells: Iterable[object]) -> list[str]:
    return [cell for cell in cells if isinstance(cell, str) and cell.strip()]


def chars(cells: Iterable[object]) -> int:
    return sum(map(len, strings(cells)))


def candidates(columns: Columns) -> list[TextColumn]:
    """The largest columns in the file's order, each with its first text and its share of their characters."""
    sizes = {name: chars(cells) for name, cells in columns.items()}
    largest, total = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MAX_NAMED], sum(sizes.values()) or 1
    return [
        TextColumn(nfc(name), shown(next(iter(strings(cells)), "")), sizes[name] / total)
        for name, cells in columns.items()
        if name in largest
    ]


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """`Text`, ` TEXT ` and `text` are one name."""
    return unicodedata.normalize("NFKC", name).strip().strip("\ufeff").casefold()


def find(names: Iterable[str], wanted: str) -> str | None:
    alike = [name for name in names if folded(name) == folded(wanted)]
    return wanted if wanted in alike else next(iter(alike), None)


def holds_counts(names: Sequence[str], field: str | Sequence[str] | None) -> bool:
    """Whether a table has the columns `word` and `count`, and not the text column that `field` names."""
    fields = [field] if isinstance(field, str) else field or [TEXT]
    return {"word", "count"} <= {*names} and not any(find(names, name) for name in fields)


def is_bookkeeping(name: str) -> bool:
    """Whether a column's name is one like id, label or date, which holds no text."""
    return bool(_BOOKKEEPING.fullmatch(folded(name)))


def text_columns(columns: Columns) -> Columns:
    """The columns whose first cells are mostly words. Numbers, dates, ids and labels are not text."""
    cells = {name: [cell for cell in column if cell not in (None, "")] for name, column in columns.items()}
    worded = {
        name: sum(map(has_words, cells[name])) / len(cells[name])
        for name in columns
        if cells[name] and (not is_bookkeeping(name) or _is_original(name, cells[name]))
    }
    names = [name for name in worded if worded[name] >= 0.5] or [name for name in worded if worded[name]]
    return {name: columns[name] for name in names}


def _is_original(name: str, cells: Sequence[object]) -> bool:
    """Whether a column called `source` holds sentences, as beside a `target`, rather than names such as "news"."""
    sentences = {cell for cell in strings(cells) if " " in cell}
    return folded(name).rpartition(".")[2] == SOURCE and 2 * len(sentences) > len(cells)


def has_words(cell: object) -> bool:
    return isinstance(cell, str) and bool(_WORD.search(cell)) and not NUMBER.fullmatch(cell)


def offer(columns: Columns, log: Log) -> None:
    """Keep the first table's columns of text, so that the page can offer them."""
    if not log.candidates:
        log.candidates = candidates(text_columns(columns))


def no_such_column(field: str, columns: Columns, log: Log) -> ColumnError:
    return ColumnError(
        "corpus.no_such_column", text_columns(columns) or columns, file=log.file.name, field=field
    )


def note_fields(fields: Sequence[str], found: Sequence[str], columns: Columns, log: Log) -> None:
    """Raise if this file has none of the fields. One that it lacks is an error later, unless another file has it."""
    if not found:
        raise no_such_column(fields[0], columns, log)
    log.missing |= dict.fromkeys(found)
    for field in fields:
        if field not in log.missing:
            log.missing[field] = no_such_column(field, columns, log)
