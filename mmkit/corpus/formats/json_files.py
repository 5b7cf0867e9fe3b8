"""The formats that are JSON: a record on each line, a document of any size, and a table that pandas saved."""

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import getitem
from typing import Any

from mmkit.corpus.columns import TEXT, ColumnError, Columns, find
from mmkit.corpus.decoding import FileRange, OpenFile
from mmkit.corpus.formats.cells import NumberedRow, Table, read_table
from mmkit.corpus.formats.json_parser import JsonRun, JsonSyntaxError, document_runs, line_runs, parse_line
from mmkit.corpus.formats.json_paths import note_unread, prose_columns, shape, survey
from mmkit.corpus.formats.json_walk import CARRIED
from mmkit.corpus.formats.objects import Objects
from mmkit.corpus.log import Log, Records
from mmkit.corpus.options import ReadOptions
from mmkit.errors import InputError
from mmkit.i18n import msg

OPENS_PANDAS_SPLIT = r'\s*\{\s*"columns"\s*:\s*\[[^\[{]*\]\s*,\s*"(?:index"\s*:\s*\[|data"\s*:\s*\[\s*\[)'
_OPENS_ARRAY = re.compile(r'\s*\[\s*(\{\s*"|"(?:[^"\\]|\\.)*+"\s*(,|\]\s*\Z))')
_OPENS_OBJECT = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_SEARCHED_RUNS = 128  # a field that is not in this much of a file, about 64 MB, is taken to be misspelt
_MAX_TOP_KEYS = 64  # an object with more keys than this is keyed by ids, so its later keys are nothing new


def is_json_document(file: OpenFile) -> bool:
    """Whether the file is an array or an object over many lines, which people also save as .jsonl."""
    first, second, *_ = [*file.head.lstrip().split("\n", 2), "", ""]
    if not _OPENS_OBJECT.match(file.head):
        is_named_json = file.suffix in (".json", *_LINES_SUFFIXES)
        is_array = is_named_json and first.startswith("[") and not _is_object(second)
        return is_array or bool(_OPENS_ARRAY.match(file.head))
    if first.strip() == "{":
        return True
    if file.suffix in _LINES_SUFFIXES or _is_object(second):
        return False
    return not _is_object(first) or (file.suffix == ".json" and not second.strip())


def is_json_lines(file: OpenFile) -> bool:
    """Asked only of a file that is no JSON document, since people also save JSONL as .json."""
    return file.suffix == ".json" or bool(_OPENS_OBJECT.match(file.head))


def _is_object(line: str) -> bool:
    return isinstance(parse_line(line), dict)


def read_json_lines(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    reader = _JsonReader(options, file.log)
    if file.is_continued and (objects := _after_first_run(file, options)):
        reader.objects = objects.continued_in(file.log)
    return reader.records(line_runs(file))


def json_lines_ranges(file: OpenFile, options: ReadOptions, size_bytes: int) -> Iterable[FileRange]:
    """A file can be cut if its first lines settle all that is read of the later ones."""
    objects = _after_first_run(file, options)
    is_settled = objects and objects.is_settled and objects.walk.found >= set(options.fields)
    return file.line_ranges(size_bytes) if is_settled else ()


def _after_first_run(file: OpenFile, options: ReadOptions) -> Objects | None:
    start = file.aside()
    reader = _JsonReader(options, start.log)
    next(reader.records(line_runs(start)), None)
    return reader.objects


def read_json_document(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    """After a syntax error nothing tells where the next record begins, so only a whole file can be skipped."""
    reader = _JsonReader(options, file.log)
    try:
        yield from reader.records(document_runs(file, reader.carry))
    except JsonSyntaxError as error:
        if reader.objects or not file.head.lstrip().startswith("{"):
            raise _unreadable(file, error) from None
        file.log.broken(error.line, msg("corpus.whole_document", reason=error.reason))


def read_pandas_split(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    """`to_json(orient="split")` writes the column names, and then each row as a list."""

    def rows() -> Iterator[NumberedRow]:
        parts = (value for run in document_runs(file) for value in run.values if type(value) is dict)
        lists = (row for part in parts for row in [part.get("columns"), *(part.get("data") or ())])
        for number, row in enumerate(row for row in lists if type(row) is list):
            yield number, ["" if cell is None or cell != cell else str(cell) for cell in row]

    try:
        yield from read_table(Table(file.name, rows(), file.log), options)
    except JsonSyntaxError as error:
        raise _unreadable(file, error) from None


def _unreadable(file: OpenFile, error: JsonSyntaxError) -> InputError:
    place = msg("corpus.at_line", file=file.name, number=error.line, reason=error.reason)
    return InputError("corpus.broken_document", fault=place)


class _JsonReader:
    """Turns one file's parsed values into records. The first values with text decide which paths are read."""

    def __init__(self, options: ReadOptions, log: Log) -> None:
        self.options, self.log = options, log
        self.objects: Objects | None = None
        self._top_keys: set[str] = set()  # of a large object, as far as it has been read

    def records(self, runs: Iterator[JsonRun]) -> Iterator[Records]:
        without_prose: Columns = {}
        for count, run in enumerate(runs, 1):
            is_searched = run.is_part and run.is_document and not self.options.fields
            if not (self.objects and self.objects.is_settled):
                # A large document may begin with megabytes of ids, so parts are passed over until one has prose.
                if is_searched:
                    without_prose = survey(run.values) or without_prose
                    if not (find(without_prose, TEXT) or prose_columns(without_prose)):
                        continue
                self.objects = self._objects_for(run)
            if is_searched:
                self._note_later_prose(run.values[0])
            yield self.objects.records(run.values, run.lines, is_part=run.is_part)
            if count == _SEARCHED_RUNS and not run.is_part:
                self.objects.finish()
        if self.objects:
            self.objects.finish()
        elif without_prose:
            raise ColumnError("corpus.no_text_column", without_prose, file=self.log.file.name)

    def carry(self, part: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
        """With --group-by, the next part of a large object keeps the source that this part named."""
        if not (self.objects and self.options.group_by):
            return {}
        source = self.objects.walk.source_of(part, reduce(getitem, path, self.objects.walk.root))
        return {CARRIED: source} if source else {}

    def _objects_for(self, run: JsonRun) -> Objects:
        """A folder may hold thousands of documents of one shape, so the paths of the one before are used again."""
        options, log = self.options, self.log
        if run.is_part:  # its first list need not be the one that holds the fields
            return Objects(run.values, options, log, is_document=run.is_document and not options.fields)
        if not run.is_document or len(run.values) > 1:
            return Objects(run.values, options, log, is_document=run.is_document)
        outline = shape(run.values[0])
        if not log.last_document or log.last_document[0] != outline:
            log.last_document = outline, Objects(run.values, options, log, is_document=True)
        objects: Objects = log.last_document[1]
        log.file.column = objects.column
        return objects

    def _note_later_prose(self, part: dict[str, Any]) -> None:
        """Tell of text under keys that come only after the path to read was chosen."""
        column = self.log.file.column
        if len(self._top_keys) < _MAX_TOP_KEYS and "*" not in column:
            later = {key: value for key, value in part.items() if key not in self._top_keys}
            if self._top_keys and later:
                note_unread([path for path in prose_columns(survey([later])) if path != column], self.log)
            self._top_keys.update(later)
