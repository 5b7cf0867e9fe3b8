"""JSON with a record a line, and JSON documents of any size."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import getitem
from typing import Any

from mmkit.corpus.columns import ColumnError
from mmkit.corpus.decoding import TextFile
from mmkit.corpus.formats.json_paths import note_unread, prose_columns, shape, survey
from mmkit.corpus.formats.json_runs import BadSyntax, Run, TooLarge, document_runs, line_runs
from mmkit.corpus.formats.json_stream import pieces
from mmkit.corpus.formats.json_walk import CARRIED, BrokenRecord
from mmkit.corpus.formats.objects import Objects
from mmkit.corpus.log import Log, Records
from mmkit.corpus.options import Options
from mmkit.errors import InputError
from mmkit.i18n import msg

_SEARCHED_RUNS = 128  # a field that is not in this much of a file, about 64 MB, is taken to be misspelt


def read_json_lines(file: TextFile, options: Options) -> Iterator[Records]:
    return _read(line_runs(file), file, options)


def read_json_document(file: TextFile, options: Options) -> Iterator[Records]:
    """After a syntax error nothing tells where the next record begins, so only a whole file can be skipped."""
    try:
        yield from _read(document_runs(file), file, options)
    except BadSyntax as bad:
        if bad.is_first_value and file.head.lstrip().startswith("{"):
            file.log.broken(bad.line, msg("corpus.whole_document", reason=bad.reason))
        else:
            fault = msg("corpus.at_line", file=file.member.name, number=bad.line, reason=bad.reason)
            raise InputError("corpus.broken_document", fault=fault) from None


def _read(runs: Iterable[Run], file: TextFile, options: Options) -> Iterator[Records]:
    objects = None
    try:
        for count, run in enumerate(runs, 1):
            if not (objects and objects.is_settled):
                objects = _objects_for(run, options, file.log)
            yield objects.records(run.values, run.lines)
            if count == _SEARCHED_RUNS:
                objects.finish()
    except TooLarge as large:
        yield from _streamed(large, objects if objects and objects.is_settled else None, file, options)
    if objects:
        objects.finish()


def _objects_for(run: Run, options: Options, log: Log) -> Objects:
    """A folder may hold thousands of documents of one shape, so the paths of the one before are used again."""
    if not run.is_document or len(run.values) > 1:
        return Objects(run.values, options, log, is_document=run.is_document)
    outline = shape(run.values[0])
    if not log.last_document or log.last_document[0] != outline:
        log.last_document = outline, Objects(run.values, options, log, is_document=True)
    objects: Objects = log.last_document[1]
    log.file.column = objects.column
    return objects


def _streamed(
    large: TooLarge, objects: Objects | None, file: TextFile, options: Options
) -> Iterator[Records]:
    """The first piece with prose settles the path. A line number is that of the block being read."""
    line, seen_keys, columns = large.line, set[str](), None

    def counted(blocks: Iterator[bytes]) -> Iterator[bytes]:
        nonlocal line
        for block in blocks:
            yield block
            line += block.count(b"\n")

    def carry(cut: dict[str, Any], path: list[str]) -> dict[str, Any]:
        if objects and options.group_by:
            source = objects.walk.source_of(cut, reduce(getitem, path, objects.walk.root))
            return {CARRIED: source} if source else {}
        return {}

    try:
        for piece in pieces(counted(large.blocks), carry, file.log):
            values, is_document = (piece, False) if type(piece) is list else ([piece], True)
            new_keys = piece.keys() - seen_keys if type(piece) is dict and len(seen_keys) < 64 else set()
            seen_keys |= new_keys
            if objects is None:
                if not options.fields and is_document and not prose_columns(columns := survey(values)):
                    continue
                objects = Objects(values, options, file.log, is_document=is_document and not options.fields)
            elif new_keys and not options.fields and "*" not in file.log.file.column:
                later = prose_columns(survey([{key: piece[key] for key in new_keys}]))
                note_unread([path for path in later if path != file.log.file.column], file.log)
            yield objects.records(values, [line] * len(values), may_be_cut=True)
    except BrokenRecord as broken:
        fault = msg("corpus.after_line", file=file.member.name, number=line, reason=broken.reason)
        raise InputError("corpus.broken_document", fault=fault) from None
    if objects:
        objects.finish()
    elif columns:
        raise ColumnError("corpus.no_text_column", columns, file=file.member.name)
