"""Keeps, for every pair of tokenizers, the few records on which their token counts differ most."""

from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from mmkit.measure.encoding.chunks import Chunk

KEPT_A_PAIR = 5  # in each direction
EXCERPT_CHARS = 5_000  # of a record; only so much is kept, and handed on to the Split page


@dataclass(frozen=True)
class Record:
    number: int  # in the order of reading
    group: str
    excerpt: str
    chars: int
    tokens: list[int]  # with each tokenizer


@dataclass
class Differences:
    records: list[Record] = field(default_factory=list)

    def add(self, chunk: Chunk, lengths: NDArray[np.int64], first_number: int) -> None:
        """`lengths` has a row for each tokenizer, and a column for each record of the chunk."""
        pairs = list(permutations(range(len(lengths)), 2))
        ends = np.array([run.end for run in chunk.runs])
        for at in sorted({at for one, other in pairs for at in _largest(lengths[one] - lengths[other])}):
            text, group = chunk.texts[at], chunk.runs[ends.searchsorted(at, "right")].source
            tokens = lengths[:, at].tolist()
            self.records.append(Record(first_number + at, group, text[:EXCERPT_CHARS], len(text), tokens))
        kept = {record.number for pair in pairs for record in self.longer_with(*pair)}
        self.records = [record for record in self.records if record.number in kept]

    def longer_with(self, one: int, other: int) -> list[Record]:
        """The records on which tokenizer number `one` needs the most tokens more than `other`."""
        longer = [record for record in self.records if record.tokens[one] > record.tokens[other]]
        return sorted(longer, key=lambda record: record.tokens[other] - record.tokens[one])[:KEPT_A_PAIR]


def _largest(gaps: NDArray[np.int64]) -> list[int]:
    """Where the largest positive gaps are. Of equal gaps, the earlier ones are taken."""
    least = np.partition(gaps, -KEPT_A_PAIR)[-KEPT_A_PAIR] if len(gaps) > KEPT_A_PAIR else 0
    places = np.flatnonzero(gaps >= max(least, 1))
    return places[np.argsort(-gaps[places], kind="stable")[:KEPT_A_PAIR]].tolist()
