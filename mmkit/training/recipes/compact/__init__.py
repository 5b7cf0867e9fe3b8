"""The fewest tokens for Korean: a vocabulary chosen for shortest-path segmentation, with spaces inside tokens.

The file is a Unigram model over ByteLevel whose scores are all but equal, so the best split is the shortest.
Unlike BPE it spends no id on a token that is only a step towards another.
"""

import re
from collections.abc import Iterable

from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.progress import Step
from mmkit.tokenizer.bytelevel import stored_form
from mmkit.training.counting.count_files import separate
from mmkit.training.recipes.compact.candidates import MAX_TOKEN_CHARS, find_candidates
from mmkit.training.recipes.compact.choice import choose
from mmkit.training.recipes.compact.lines import Lines, sample
from mmkit.training.recipes.request import Request, Trained
from mmkit.training.recipes.unigram import ALPHABET, unigram_backend

MAX_CHARS = 16_000_000  # about 40 MB of Korean and a minute or two; a larger corpus is sampled
CANDIDATES_PER_TOKEN = 8
MIN_CANDIDATES = 20_000
_MEMORY_PER_CHAR = 100


def train(request: Request) -> Trained:
    corpus, progress = request.corpus, request.progress
    if separate(corpus, request.part)[1]:
        raise InputError("recipes.needs_text")
    max_chars = min(MAX_CHARS, request.spare_bytes // _MEMORY_PER_CHAR)
    taken = sample(corpus.batches(request.part, progress), max_chars)
    if taken.share < 1 and not request.may_drop:
        raise InputError("recipes.too_much_text")
    lines = Lines.of(_as_the_model_sees(taken.texts, request))
    tokens = []
    if request.learnt_size and lines.text:
        candidates = find_candidates(
            lines,
            max(CANDIDATES_PER_TOKEN * request.learnt_size, MIN_CANDIDATES),
            request.options.min_frequency,
            lambda chars: progress(Step(msg("recipes.gathering"), chars - 2, MAX_TOKEN_CHARS - 1)),
        )
        tokens = choose(candidates, lines, request.learnt_size, progress)
    scored = [(byte, _score(len(tokens))) for byte in ALPHABET]
    scored += [(stored_form(token), _score(rank)) for rank, token in enumerate(tokens)]
    return Trained(unigram_backend(scored, request, split_words=False), taken.seen, used_share=taken.share)


def _as_the_model_sees(texts: Iterable[str], request: Request) -> Iterable[str]:
    """Normalised, and without the special tokens, which must not be learnt a second time."""
    if normalizer := request.normalizer():
        texts = map(normalizer.normalize_str, texts)
    if special := request.options.special_tokens:
        split = re.compile("|".join(map(re.escape, special))).split
        texts = (piece for text in texts for piece in split(text))
    return texts


def _score(rank: int) -> float:
    """About -1. Of two equally short splits, that with the commoner tokens wins; the sums are exact in binary."""
    return -1 - ((rank + 1) ** 2).bit_length() / 2**14
