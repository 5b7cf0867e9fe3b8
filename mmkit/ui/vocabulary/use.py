"""Counts how often tokens and syllables occur in a corpus, for the Vocabulary page."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from mmkit.corpus.corpus import Batch, Corpus, Part
from mmkit.corpus.mapping import CorpusPass
from mmkit.errors import InputError
from mmkit.measure.hangul import syllable_uses
from mmkit.measure.tally import Detail, checked_total, tally
from mmkit.progress import Progress, silent
from mmkit.tokenizer.core import Tokenizer

USE_SAMPLE_BYTES = 8 * 2**20  # enough to rank tokens, and encoded in seconds


@dataclass(frozen=True)
class TokenUse:
    uses: list[int]  # by id
    chars: int  # of the text that was counted
    sampled: bool


def validation_syllables(corpus: Corpus, progress: Progress = silent) -> list[int]:
    """Each syllable's uses in the validation text, so that no tokenizer is judged on its training text."""
    return syllable_uses("".join(batch.texts) for batch in corpus.batches("val", progress)).tolist()


def token_use(tokenizer: Tokenizer, corpus: Corpus, progress: Progress = silent) -> TokenUse:
    """How often each token occurs in the training text, or in an even sample of a large one."""
    part: Part = "val" if corpus.val and not corpus.train else "all"
    fraction = min(corpus.fraction, USE_SAMPLE_BYTES / max(corpus.size_bytes(part), 1))
    if part == "all" and fraction < corpus.fraction:
        # A sample of a few huge records can be empty. Any other error is raised again by the pass below.
        with suppress(InputError):
            return _count(
                tokenizer, CorpusPass(replace(corpus, fraction=fraction), part, progress), sampled=True
            )
    return _count(tokenizer, CorpusPass(corpus, part, progress), sampled=False)


def _count(tokenizer: Tokenizer, batches: Iterable[Batch], *, sampled: bool) -> TokenUse:
    total = checked_total(tokenizer, tally(tokenizer, batches, Detail.USES))
    return TokenUse(total.uses.tolist(), total.chars, sampled)
