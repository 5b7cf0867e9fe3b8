"""The measuring that the Vocabulary page runs in a worker."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from mmkit.corpus.corpus import Batch, Corpus, Part
from mmkit.errors import InputError
from mmkit.measure.doctor import Finding, doctor
from mmkit.measure.encoding.chunks import chunks
from mmkit.measure.encoding.encoder import Encoder
from mmkit.measure.hangul import syllable_uses
from mmkit.measure.metrics import Measurement, measure
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.pieces import token_bytes

USE_SAMPLE_BYTES = 8 * 2**20  # enough to rank tokens, and encoded in seconds


@dataclass(frozen=True)
class TokenUse:
    uses: list[int]  # by id
    chars: int  # of the text that was counted
    sampled: bool


@dataclass(frozen=True)
class VocabularyUse:
    measurements: dict[str, Measurement]
    syllable_uses: list[int]  # in the validation text, so that no tokenizer is judged on its own
    token_use: TokenUse  # of the first tokenizer


def examined(ref: str, workspace: Workspace, progress: Progress = silent) -> list[Finding]:
    return doctor(load_tokenizer(ref, workspace=workspace))


def vocabulary_use(
    refs: list[str], corpus: Corpus, workspace: Workspace, progress: Progress = silent
) -> VocabularyUse:
    """All that the Vocabulary page needs from a corpus, as one job, so that a visitor takes one place in the queue."""
    tokenizers = {ref: load_tokenizer(ref, workspace=workspace) for ref in refs}
    return VocabularyUse(
        {ref: measure(tokenizer, corpus, progress=progress) for ref, tokenizer in tokenizers.items()},
        syllable_uses("".join(batch.texts) for batch in corpus.batches("val", progress)).tolist(),
        token_use(tokenizers[refs[0]], corpus, progress),
    )


def token_use(tokenizer: Tokenizer, corpus: Corpus, progress: Progress = silent) -> TokenUse:
    """How often each token occurs in the training text, or in an even sample of a large one."""
    part: Part = "val" if corpus.val and not corpus.train else "all"
    fraction = min(corpus.fraction, USE_SAMPLE_BYTES / max(corpus.size_bytes(part), 1))
    if part == "all" and fraction < corpus.fraction:
        with suppress(
            InputError
        ):  # a few huge records may leave a sample empty; other faults come again below
            return _count(tokenizer, replace(corpus, fraction=fraction).batches(part, progress), sampled=True)
    return _count(tokenizer, corpus.batches(part, progress), sampled=False)


def _count(tokenizer: Tokenizer, batches: Iterable[Batch], *, sampled: bool) -> TokenUse:
    uses, chars = np.zeros(len(token_bytes(tokenizer)), np.int64), 0
    encoder = Encoder(tokenizer)
    for chunk in chunks(batches):
        uses += np.bincount(encoder(chunk).values, minlength=len(uses))
        chars += len(chunk.joined)
    return TokenUse(uses.tolist(), chars, sampled)
