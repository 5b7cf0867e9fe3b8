"""Where the text lies in nested records: the paths that a sample has, and which of them holds the prose."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from mmkit import limits
from mmkit.corpus.columns import (
    ColumnError,
    Columns,
    chars,
    find,
    folded,
    quoted,
    shown,
    strings,
    text_columns,
)
from mmkit.corpus.formats.json_walk import content_key, is_turn, texts_of
from mmkit.corpus.log import Log
from mmkit.i18n import msg

_SAMPLE_CELLS = 5000
_MANY_KEYS = 50
_DIGIT = re.compile(r"\d")
# Keys such as "title" and "meta.*" describe the text, so they are read only if a record has no other prose.
_LABEL = re.compile(
    r"(?:.*[._ ])?(?:title|headline|name|speaker|creator|publisher|license|version|type|제목|이름)"
    r"|(?:.*\.)?(?:meta|metadata|header)\..*"
)
# Keys such as "tags" and "keywords" are read only if a record has no other words at all.
_TAGS = re.compile(
    r"(?:.*[._ ])?(?:tags?|hashtags?|keywords?|labels|ids|dates|categor(?:y|ies)|topics?|authors?|태그|키워드)"
    r"(?:\.[^.]*)?"
)
_SENTENCE_END = tuple(".?!…。？！")


def survey(records: Sequence[Any], prefix: str = "") -> Columns:
    """The first values at each dotted path. Lists add nothing to a path, and a key that is an id becomes `*`."""
    columns: dict[str, list[object]] = {}
    cells = 0

    def visit(value: Any, path: str, depth: int) -> None:
        nonlocal cells
        if depth > limits.MAX_JSON_DEPTH:
            return
        if type(value) is dict and not _is_keyed_by_ids(value, is_record=path == prefix):
            for key, item in value.items():
                visit(item, f"{path}{key}.", depth + 1)
        elif type(value) is list and value and is_turn(value[0]):
            visit(texts_of(value, depth), path, depth)
        elif type(value) in (list, dict):
            for item in value.values() if type(value) is dict else value:
                is_named = type(value) is dict and type(item) in (dict, list)
                visit(item, f"{path}*." if is_named else path, depth + 1)
                if cells > _SAMPLE_CELLS:
                    break
        else:
            columns.setdefault(path[:-1] if path != prefix else f"{prefix}*", []).append(value)
            cells += 1

    for record in records:
        visit(record, prefix, 1)
    return columns


def shape(value: Any, depth: int = 0) -> object:
    """The keys and types of a value, with only the first item of each list."""
    if depth < limits.MAX_JSON_DEPTH and type(value) is dict:
        return [(key, shape(item, depth + 1)) for key, item in value.items()]
    if depth < limits.MAX_JSON_DEPTH and type(value) is list:
        return [shape(item, depth + 1) for item in value[:1]]
    return type(value)


def _is_keyed_by_ids(value: dict[str, Any], *, is_record: bool) -> bool:
    """Whether the keys are ids, as in {"doc1": ..., "doc2": ...}, rather than the names of fields.

    Keys are taken for ids if all have a digit, or if there are very many. A record itself needs both signs, since
    its fields may be called sentence1 and sentence2.
    """
    is_numbered = len(value) > 1 and all(map(_DIGIT.search, value))
    is_many = len(value) > _MANY_KEYS and len(set(map(type, value.values()))) == 1
    if is_record and not all(type(item) is dict for item in value.values()):
        return is_numbered and is_many
    return is_numbered or is_many


def prose_columns(columns: Columns) -> Columns:
    """The paths that hold sentences. Titles and tags count only where nothing else does."""
    prose = {path: cells for path, cells in text_columns(columns).items() if _is_prose(strings(cells))}
    return {path: cells for path, cells in prose.items() if not is_label(path)} or prose


def is_label(path: str) -> bool:
    return bool(_LABEL.fullmatch(folded(path)) or _TAGS.fullmatch(folded(path)))


def _is_prose(texts: list[str]) -> bool:
    words = fmean(len(text[:200].split()) for text in texts[:200])
    return words >= 2.5 or fmean(text.rstrip().endswith(_SENTENCE_END) for text in texts[:200]) >= 0.5


def is_readable(value: Any) -> bool:
    """Whether a value is a string, a list of strings or a chat, as opposed to an object with fields of its own."""
    while type(value) is list and value:
        value = value[0]
        if type(value) is dict:
            return is_turn(value) or content_key(value) is not None
    return type(value) is not dict


def choose_path(records: Sequence[dict[str, Any]], prefix: str, columns: Columns, log: Log) -> str:
    """The one path that holds the prose, in records that have neither `text` nor a chat."""
    wordy = text_columns(columns)
    earlier = log.previous_column()
    own = {prefix + key for record in records for key in record} & wordy.keys()
    if len(own) == 1 and (len(records) > 1 or len(wordy) == 1) and _is_longest(min(own), wordy):
        paths = list(own)
    elif earlier and (same := find(prose_columns(columns), earlier)):
        paths = [same]  # the files of one folder are read alike, however short one of them is
    else:
        paths = _contenders(wordy)
    if len(paths) != 1:
        key = "corpus.several_columns" if paths else "corpus.no_text_column"
        raise ColumnError(key, {path: wordy[path] for path in paths} or columns, file=log.file.name)
    if shown(paths[0]) != earlier:
        log.guess(msg("corpus.path_taken", file=log.file.name, path=shown(paths[0])))
        note_unread([path for path in prose_columns(columns) if path != paths[0]], log)
    return paths[0]


def note_unread(paths: Sequence[str], log: Log) -> None:
    if paths := [path for path in paths if not _TAGS.fullmatch(folded(path))]:
        log.guess(msg("corpus.paths_unread", file=log.file.name, paths=quoted(paths[:5])))


def _is_longest(path: str, wordy: Columns) -> bool:
    """Whether this path holds the longest text of several words, and is not a title beside other text."""
    longest = {p: max((len(text) for text in strings(wordy[p]) if " " in text), default=0) for p in wordy}
    return longest[path] == max(longest.values()) and (not is_label(path) or len(wordy) == 1)


def _contenders(wordy: Columns) -> list[str]:
    """The paths that could be the text. If there are several, the user must choose."""
    wordy = {path: cells for path, cells in wordy.items() if not _TAGS.fullmatch(folded(path))} or wordy
    prose = prose_columns(wordy)
    phrases = [p for p in wordy if not is_label(p) and any(" " in text for text in strings(wordy[p]))]
    if phrases and all(map(is_label, prose)):
        phrase_chars = sum(chars(wordy[path]) for path in phrases)
        return [p for p in wordy if p in phrases or (p in prose and chars(prose[p]) > 3 * phrase_chars)]
    if not prose:
        return list(wordy)
    top = max(prose, key=lambda path: chars(prose[path]))
    top_chars, top_count = chars(wordy[top]), len(strings(wordy[top]))

    def is_minor(path: str) -> bool:
        """Whether the path has so little text that it can be left out without asking.

        The limit is a tenth of the largest path's text. It is a third for short phrases, and for text that comes
        only now and then, such as the one summary of a long dialogue.
        """
        is_occasional = 2 * len(strings(wordy[path])) <= top_count
        return chars(wordy[path]) * (3 if is_occasional or path not in prose else 10) <= top_chars

    return [p for p in wordy if p == top or ((p in prose or p in phrases) and not is_minor(p))]
