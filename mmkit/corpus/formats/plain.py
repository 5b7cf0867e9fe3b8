"""Plain text, a record a line."""

from collections.abc import Iterator

from mmkit.corpus.decoding import TextFile
from mmkit.corpus.log import Records


def read_plain(file: TextFile, field: str | None) -> Iterator[Records]:
    for first, lines in file.lines():
        try:
            texts = list(map(bytes.decode, lines))
        except UnicodeDecodeError:
            texts = []
            for number, line in enumerate(lines, first):
                try:
                    texts.append(line.decode())
                except UnicodeDecodeError:
                    file.log.broken(number, file.undecodable())
        yield Records(texts)
