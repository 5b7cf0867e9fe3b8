"""A table that pandas saved as JSON with orient="split": its column names, and then its rows as lists."""

import re
from collections.abc import Iterator
from itertools import chain

from mmkit.corpus.decoding import TextFile
from mmkit.corpus.formats.cells import read_table
from mmkit.corpus.log import Records
from mmkit.corpus.options import Options
from mmkit.errors import InputError

OPENS_SPLIT = re.compile(
    r'\s*\{\s*"columns"\s*:\s*\[[^\[{]*\]\s*,\s*"(?:index"\s*:\s*\[|data"\s*:\s*\[\s*\[)'
)


def read_split(file: TextFile, options: Options) -> Iterator[Records]:
    import ijson

    try:
        names: list[object] = next(ijson.items(ijson.from_iter(file.blocks()), "columns"), [])
        rows = chain([names], ijson.items(ijson.from_iter(file.blocks()), "data.item"))
        cells = (["" if cell is None else str(cell) for cell in row] for row in rows if type(row) is list)
        yield from read_table(enumerate(cells), options, file.log, "row")
    except (ijson.JSONError, UnicodeError) as error:
        raise InputError("corpus.damaged", file=file.member.name) from error
