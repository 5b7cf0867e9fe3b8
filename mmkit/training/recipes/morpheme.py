"""Byte-level BPE over words that Kiwi has cut at the edges of their particles and endings.

No merge is learnt across a cut, but one that was learnt elsewhere can apply across it. Encoding needs no Kiwi.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

from kiwipiepy import Kiwi

from mmkit.corpus.workers import usable_cores
from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.training.counting.word_counts import WordCounts
from mmkit.training.memory import MIB
from mmkit.training.recipes import minimind
from mmkit.training.recipes.request import Request, Trained

# Particles, endings, the copula, and the suffixes that make a noun a verb or an adjective.
GRAMMAR_TAGS = ("J", "E", "VCP", "XSV", "XSA")
# Kiwi takes minutes for this many bytes of distinct words, and hours for a large corpus.
MAX_WORD_BYTES = 24 * MIB
_MEMORY_PER_WORD_BYTE = 16  # the pieces of a word are held as Python objects
_MAX_THREADS = 8  # each has a workspace of its own, which the recipe's `extra_bytes` has to cover
_RUN = re.compile(r".{1,100}", re.DOTALL)  # Kiwi's time grows faster than the length of a word
_SYLLABLE = re.compile("[가-힣]")
_BATCH_WORDS = 2000


def train(request: Request) -> Trained:
    words = minimind.count(request)
    head = request.most_frequent(words, min(MAX_WORD_BYTES, request.spare_bytes // _MEMORY_PER_WORD_BYTE))
    backend = minimind.merged(_morphemes(head, request.progress), request)
    return Trained.from_words(backend, head)


def _morphemes(words: WordCounts, progress: Progress) -> WordCounts:
    """Each distinct word is analysed once and alone, so it is cut the same way wherever it stands."""
    progress(Step(msg("recipes.loading_kiwi")))
    kiwi = Kiwi(min(usable_cores(), _MAX_THREADS), load_typo_dict=False, load_multi_dict=False)
    counts: Counter[bytes] = Counter()
    items = words.items()
    for done in range(0, len(words), _BATCH_WORDS):
        progress(Step(msg("recipes.analysing"), done, len(words)))
        korean = []
        for word, count in islice(items, _BATCH_WORDS):
            if _SYLLABLE.search(text := word.decode()):
                korean += [(run, count) for run in _RUN.findall(text)]
            else:
                counts[word] += count
        for (text, count), analysis in zip(korean, kiwi.tokenize(text for text, _ in korean), strict=True):
            for start, stop in pairwise([0, *_edges(analysis), len(text)]):
                counts[text[start:stop].encode()] += count
    return WordCounts.from_mapping(counts)


def _edges(morphemes: Sequence[Any]) -> Iterator[int]:
    """Where a grammatical morpheme meets its neighbour. An edge inside a syllable, as in 했, cannot be cut."""
    reached = 0
    for before, after in pairwise(morphemes):
        reached = max(reached, before.end)
        if after.start >= reached and any(each.tag.startswith(GRAMMAR_TAGS) for each in (before, after)):
            reached = after.start
            yield reached
