"""The exact token count at every vocabulary size, from one encoding with the largest.

A smaller BPE stops earlier on the same merges. So undoing a merge hands each use of its token to its two
parts, and makes the text one token longer for each use.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mmkit.corpus.corpus import Corpus, Part
from mmkit.i18n import msg
from mmkit.measure.tally import Detail, MeasuredTexts, read, shown_sources, tally, total_of
from mmkit.progress import Progress, silent
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.prefix import ladder

Counts = NDArray[np.int64]

MAX_SOURCES = 7  # a chart with more lines cannot be read, so the smaller sources are pooled
_BATCH_RECORDS = 256


def token_counts(tokenizer: Tokenizer, texts: Iterable[str]) -> Counts:
    """How often each id is used for `texts`. The counts of several texts add up."""
    rest = iter(texts)
    batches = ((batch, "") for batch in iter(lambda: list(islice(rest, _BATCH_RECORDS)), []))
    tallies = tally(tokenizer, batches, Detail.USES)
    return tallies[""].uses if tallies else np.zeros(tokenizer.vocab_size, np.int64)


def tokens_by_size(tokenizer: Tokenizer, texts_or_counts: Iterable[str] | Counts) -> Counts:
    """The length in tokens of some texts, or of their `token_counts`, indexed by vocabulary size.

    It runs up to `tokenizer.vocab_size`. Sizes below `ladder(tokenizer).smallest` repeat that size's count.
    """
    steps = ladder(tokenizer)
    if not isinstance(texts_or_counts, np.ndarray):
        texts_or_counts = token_counts(tokenizer, texts_or_counts)
    uses = texts_or_counts.tolist()
    total = sum(uses)
    saved = [0] * (steps.largest + 1)
    for id_ in reversed(range(steps.smallest, steps.largest)):
        parts = steps.parts(id_)  # two, or up to four bytes for a character that an extension added whole
        saved[id_] = uses[id_] * (len(parts) - 1)
        for part in parts:
            uses[part] += uses[id_]
    return total + np.array(saved, np.int64)[::-1].cumsum()[::-1]


def rare_by_size(tokenizer: Tokenizer, counts: Counts, min_uses: int) -> Counts:
    """How many merged tokens are used less than `min_uses` times, indexed by vocabulary size."""
    steps, uses = ladder(tokenizer), counts.tolist()
    rare = [0] * (steps.largest + 1)
    now = sum(count < min_uses for count in uses[steps.smallest :])
    for id_ in reversed(range(steps.smallest, steps.largest)):
        rare[id_ + 1] = now
        now -= uses[id_] < min_uses
        for part in steps.parts(id_):
            now -= part >= steps.smallest and uses[part] < min_uses <= uses[part] + uses[id_]
            uses[part] += uses[id_]
    return np.array(rare, np.int64)


@dataclass(frozen=True, eq=False)
class Usage:
    """How often a tokenizer uses each id on one part of a corpus."""

    counts: dict[str, Counts]  # by source, then by id
    chars: dict[str, int]  # by source
    training_share: float  # of the records, those that the tokenizer was trained on

    @property
    def total_counts(self) -> Counts:
        return np.sum(list(self.counts.values()), axis=0)


def usage(tokenizer: Tokenizer, corpus: Corpus, part: Part, progress: Progress = silent) -> Usage:
    stage = msg("size.encoding_val" if part == "val" else "size.encoding_train")
    texts = MeasuredTexts(tokenizer)
    tallies = tally(tokenizer, read(corpus, part, stage, progress), Detail.USES, texts)
    shown = {
        name: total_of(tallies, sources) for name, sources in shown_sources(tallies, MAX_SOURCES).items()
    }
    return Usage(
        {name: each.uses for name, each in shown.items()},
        {name: each.chars for name, each in shown.items()},
        texts.overlap(tokenizer, tallies),
    )
