"""Writes a Korean corpus of many gigabytes, whose number of distinct words keeps rising.

python -m benchmarks.grow MEGABYTES SENTENCES.jsonl OUT.jsonl

A record is eight random sentences, in which 15% of the words keep two characters and get another word's ending. The
reference data's tool does the same one word at a time, which would take an hour for 35 GB.
"""

import json
import sys
from pathlib import Path

import numpy as np

from mmkit.measure.chunks import Rows, offsets_of

_SENTENCES, _SWAPPED_SHARE, _RECORDS_A_BLOCK = 8, 0.15, 4000


def main(megabytes: str, source: str, out: str) -> None:
    with Path(source).open("rb") as lines:
        sentences = [json.loads(line)["text"].split(" ") for line in lines]
    words = [word for sentence in sentences for word in sentence]
    endings = [word[2:] for word in words if len(word) > 2]
    # A word is written as two of these parts. The second is the word's own ending, or one of `endings`.
    parts = [*(f" {word[:2]}" for word in words), *(word[2:] for word in words), *endings]
    distinct = {
        part: number for number, part in enumerate(dict.fromkeys([*parts, *(word[:2] for word in words)]))
    }
    escaped = [json.dumps(part, ensure_ascii=False)[1:-1].encode() for part in distinct]
    table = Rows.of_bytes([*escaped, b'{"text": "', b'"}\n'])
    numbers, unspaced = (
        np.array([distinct[part] for part in each]) for each in (parts, [word[:2] for word in words])
    )
    words_of = Rows(np.arange(len(words), dtype=np.uint32), offsets_of(map(len, sentences)))
    random = np.random.default_rng(0)
    with Path(out).open("wb") as sink:
        while sink.tell() < float(megabytes) * 1e6:
            drawn = words_of.take(random.integers(len(sentences), size=_SENTENCES * _RECORDS_A_BLOCK))
            chosen, starts = drawn.values.astype(np.int64), drawn.offsets[::_SENTENCES]
            pairs = np.column_stack([numbers[chosen], numbers[len(words) + chosen]])
            swapped = np.flatnonzero(random.random(len(chosen)) < _SWAPPED_SHARE)
            pairs[swapped, 1] = numbers[2 * len(words) + random.integers(len(endings), size=len(swapped))]
            pairs[starts[:-1], 0] = unspaced[chosen[starts[:-1]]]
            edges = 2 * starts.repeat(2)[1:-1]
            marks = np.tile([len(table) - 2, len(table) - 1], _RECORDS_A_BLOCK)
            sink.write(table.take(np.insert(pairs.ravel(), edges, marks)).values.data)


if __name__ == "__main__":
    main(*sys.argv[1:])
