"""The fewest tokens for Korean: a vocabulary chosen for shortest-path segmentation, with spaces inside tokens.

The file is a Unigram model over bytes whose scores are all but equal, so the best split is the shortest.
Unlike BPE it spends no id on a token that is only a step towards another.

`candidates.py` lists the strings that could become tokens, and `savings.py` keeps those
that save the most tokens across topics. That gives up a little on the corpus's most repetitive
source for more on other text. A prompt that stops just before a space may end on a token that the model seldom
saw there, as one that ends with a space does under BPE.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmkit.corpus.personal import LearningText
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.progress import Step
from mmkit.store.textset import TextSet, hash_texts
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, stored_form
from mmkit.training.counting.cutting import normalised
from mmkit.training.patterns import ascii_digit_groups
from mmkit.training.recipes.candidates import MAX_TOKEN_CHARS, Lines, find_candidates
from mmkit.training.recipes.request import Request, Trained
from mmkit.training.recipes.savings import choose
from mmkit.training.recipes.unigram import unigram_backend

MAX_CHARS = 16_000_000  # about 40 MB of Korean and a minute or two; a larger corpus is sampled
CANDIDATES_PER_TOKEN = 8
MIN_CANDIDATES = 20_000
_MEMORY_PER_CHAR = 100


@dataclass(frozen=True)
class ChosenTexts:
    texts: list[str]  # distinct, in the order of their hashes, so the order of the files does not matter
    share: float  # how many of the corpus's characters they hold; it is 1 if only repeats were left out
    corpus_chars: int


def train(request: Request) -> Trained:
    corpus, progress = request.corpus, request.progress
    request.refuse_count_files("compact")
    sources = [
        LearningText(each, request.part, progress) for each in corpus.mixed_sources().values() or [corpus]
    ]
    samples = _samples(sources, request)
    lines = Lines.of(_as_the_model_sees((text for taken in samples for text in taken.texts), request))
    tokens = []
    if request.learnt_size and lines.text:
        candidates = find_candidates(
            lines,
            max(CANDIDATES_PER_TOKEN * request.learnt_size, MIN_CANDIDATES),
            request.min_frequency,
            lambda chars: progress(Step(msg("recipes.gathering"), chars - 2, MAX_TOKEN_CHARS - 1)),
        )
        tokens = choose(candidates, lines, request.learnt_size, progress)
    scored = [(byte, _score(len(tokens))) for byte in stored_form(BYTES_IN_ID_ORDER)]
    scored += [(stored_form(token), _score(rank)) for rank, token in enumerate(tokens)]
    chars = tuple(taken.corpus_chars for taken in samples)
    return Trained(
        unigram_backend(scored, request),
        TextSet().union(*(source.records.build() for source in sources)),
        chars,
        sum(source.passed_over for source in sources),
        used_share=sum(taken.share * taken.corpus_chars for taken in samples) / sum(chars),
        source_weights=tuple(taken.share for taken in samples),
    )


def _samples(sources: list[LearningText], request: Request) -> list[ChosenTexts]:
    """The text to learn from, for each source. This recipe cannot weight a mix, so it samples one."""
    max_chars = min(MAX_CHARS, request.spare_bytes // _MEMORY_PER_CHAR)
    shares = list(request.corpus.shares.values()) or [1.0]
    samples = [
        sample(source, max(round(max_chars * share), 1))
        for source, share in zip(sources, shares, strict=True)
    ]
    if all(taken.share < 1 for taken in samples) and not request.may_drop:
        raise InputError("recipes.too_much_text")
    return in_shares(samples, shares)


def sample(batches: Iterable[list[str]], max_chars: int) -> ChosenTexts:
    """The records with the smallest hashes, up to `max_chars`."""
    kept: dict[int, str] = {}
    total_chars, held_chars, bar, whole = 0, 0, 2**64 - 1, True
    for batch in batches:
        total_chars += sum(map(len, batch))
        hashes = hash_texts(batch)
        for at in np.flatnonzero(hashes <= np.uint64(bar)).tolist():
            kept[int(hashes[at])] = batch[at]
            held_chars += len(batch[at])
        if held_chars > 2 * max_chars:
            whole &= sum(map(len, kept.values())) <= max_chars
            kept = dict(_first(kept, max_chars))
            held_chars, bar = sum(map(len, kept.values())), bar if whole else max(kept)
    whole &= sum(map(len, kept.values())) <= max_chars
    texts = [text for _, text in _first(kept, max_chars)]
    return ChosenTexts(texts, 1.0 if whole else sum(map(len, texts)) / total_chars, total_chars)


def in_shares(samples: Sequence[ChosenTexts], shares: Sequence[float]) -> list[ChosenTexts]:
    """Shorten the samples until their sizes are in these shares."""
    sizes = [sum(map(len, taken.texts)) for taken in samples]
    total = min(size / share for size, share in zip(sizes, shares, strict=True))
    kept = []
    for taken, size, share in zip(samples, sizes, shares, strict=True):
        chars = max(round(total * share), 1)
        texts = [text for _, text in _first(dict(enumerate(taken.texts)), chars)]
        kept.append(replace(taken, texts=texts, share=chars / taken.corpus_chars) if chars < size else taken)
    return kept


def _first(texts: dict[int, str], max_chars: int) -> Iterator[tuple[int, str]]:
    for key in sorted(texts):
        if max_chars <= 0:
            return
        yield key, texts[key][:max_chars]
        max_chars -= len(texts[key])


def _as_the_model_sees(texts: Iterable[str], request: Request) -> Iterable[str]:
    """Normalised, cut around digits if that was asked for, and without the special tokens."""
    normalizer = request.normalizer()
    texts = (normalised(text, normalizer) for text in texts)
    if special := request.added.names:
        split = re.compile("|".join(map(re.escape, special))).split
        texts = (piece for text in texts for piece in split(text))
    if groups := ascii_digit_groups(request.digits):
        texts = (piece for text in texts for piece in re.split(f"({groups})", text))
    return texts


def _score(rank: int) -> float:
    """About -1, so that the shortest split wins, and among equally short ones that with the commoner tokens.

    The steps are powers of two, so that sums of scores are exact and ties fall the same way everywhere.
    """
    return -1 - ((rank + 1) ** 2).bit_length() / 2**14
