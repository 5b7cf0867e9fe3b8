"""Which column or key holds the text, and which the source."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from mmkit.corpus.log import Log
from mmkit.corpus.paths import nfc
from mmkit.errors import InputError
from mmkit.i18n import msg

TEXT, SOURCE = "text", "source"
CHAT_KEYS = ("conversations", "messages")
_BOOKKEEPING = re.compile(
    r"(.*[_ ])?(id|idx|index|no|guid|uuid|url|link|label|date|time|timestamp|lang|language|split|source)\d*"
    r"|번호|순번|날짜|일자|출처|라벨|레이블"
)
_WORD = re.compile(r"[A-Za-z]{2}|[^\W\d\x00-\x7f]")
_MAX_NAMED, _MAX_NAME_CHARS = 30, 60


class ColumnError(InputError):
    """The text's column must be chosen, from `columns`."""

    def __init__(self, key: str, columns: Sequence[str], /, **params: object) -> None:
        self.columns = tuple(map(nfc, columns[:_MAX_NAMED]))
        super().__init__(
            key, columns=", ".join(f"“{name[:_MAX_NAME_CHARS]}”" for name in self.columns), **params
        )


def folded(name: str) -> str:
    """`Text`, ` TEXT ` and `text` are one name."""
    return unicodedata.normalize("NFKC", name).strip().strip("\ufeff").casefold()


def find(names: Iterable[str], wanted: str) -> str | None:
    alike = [name for name in names if folded(name) == folded(wanted)]
    return wanted if wanted in alike else next(iter(alike), None)


def holds_counts(names: Sequence[str], field: str | Sequence[str] | None) -> bool:
    """Whether a table is word counts. `field` may be meant for the text files beside it."""
    fields = [field] if isinstance(field, str) else field or [TEXT]
    return {"word", "count"} <= {*names} and not any(find(names, name) for name in fields)


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(folded(name)))


def text_columns(columns: Mapping[str, Sequence[object]]) -> list[str]:
    """Those whose first cells are mostly words. Numbers, dates, ids and labels are not text."""
    cells = {name: [cell for cell in column if cell not in (None, "")] for name, column in columns.items()}
    filled = [
        name
        for name in columns
        if cells[name] and (not is_bookkeeping(name) or _is_original(name, cells[name]))
    ]
    wordy = [name for name in filled if 2 * sum(map(_has_words, cells[name])) >= len(cells[name])]
    return wordy or [name for name in filled if any(map(_has_words, cells[name]))]


def _is_original(name: str, cells: Sequence[object]) -> bool:
    """Beside a translation, `source` holds sentences rather than the names of a few domains."""
    return folded(name) == SOURCE and 2 * len({cell for cell in map(str, cells) if " " in cell}) > len(cells)


def _has_words(cell: object) -> bool:
    if isinstance(cell, list):
        return any(isinstance(item, str) and _WORD.search(item) for item in cell)
    return isinstance(cell, str) and bool(_WORD.search(cell))


def _longest_chars(cells: Sequence[object]) -> int:
    """Of the phrases among the cells, however deep they lie."""
    longest = 0
    while cells:
        longest = max([longest, *(len(cell) for cell in cells if isinstance(cell, str) and " " in cell)])
        cells = [
            *(item for cell in cells if isinstance(cell, dict) for item in cell.values()),
            *(item for cell in cells if isinstance(cell, list) for item in cell),
        ]
    return longest


def _with_nested(candidates: list[str], columns: Mapping[str, Sequence[object]]) -> list[str]:
    """A title or a model's name is not the only text, if longer text lies nested beside it."""
    plain_chars = max((_longest_chars(columns[name]) for name in candidates), default=0)
    nested = {
        name: [cell for cell in cells if isinstance(cell, dict | list)] for name, cells in columns.items()
    }
    return [name for name in columns if name in candidates or _longest_chars(nested[name]) > plain_chars]


def choose(columns: Mapping[str, Sequence[object]], field: str | None, log: Log) -> str:
    """The text's column, given the first cells of each."""
    file = log.file.name
    chats = () if field else (find(columns, key) for key in CHAT_KEYS)
    chosen = find(columns, field or TEXT) or next(
        (key for key in chats if key and any(isinstance(cell, list) for cell in columns[key])), None
    )
    if chosen is None:
        candidates = _with_nested(text_columns(columns), columns)
        if field:
            raise ColumnError("corpus.no_such_column", candidates or list(columns), file=file, field=field)
        if len(candidates) != 1:
            key = "corpus.several_columns" if candidates else "corpus.no_text_column"
            raise ColumnError(key, candidates or list(columns), file=file)
        chosen = candidates[0]
        log.guess(msg("corpus.column_taken", file=file, column=nfc(chosen)[:_MAX_NAME_CHARS]))
    log.file.column = nfc(chosen).strip()[:_MAX_NAME_CHARS]
    return chosen
