"""The measuring that pages run in a worker. Tokenizers go by name, and results are plain data."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from mmkit.corpus.corpus import Corpus, Part
from mmkit.measure.doctor import Finding, doctor
from mmkit.measure.hangul import syllable_uses
from mmkit.measure.metrics import Measurement, measure, slices
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.pieces import token_bytes

USE_SAMPLE_BYTES = 8 * 2**20  # enough to rank tokens, and encoded in seconds


@dataclass(frozen=True)
class TokenUse:
    uses: list[int]  # by id
    chars: int  # of the text that was counted
    sampled: bool


def measured(ref: str, corpus: Corpus, workspace: Workspace, progress: Progress = silent) -> Measurement:
    return measure(load_tokenizer(ref, workspace=workspace), corpus, progress=progress)


def examined(ref: str, workspace: Workspace, progress: Progress = silent) -> list[Finding]:
    return doctor(load_tokenizer(ref, workspace=workspace))


def syllables_in(corpus: Corpus, progress: Progress = silent) -> list[int]:
    """How often each syllable occurs in the validation text."""
    return syllable_uses("".join(batch.texts) for batch in corpus.batches("val", progress)).tolist()


def token_use(ref: str, corpus: Corpus, workspace: Workspace, progress: Progress = silent) -> TokenUse:
    """How often each token occurs in the training text, or in an even sample of a large one."""
    tokenizer = load_tokenizer(ref, workspace=workspace)
    part: Part = "val" if corpus.val and not corpus.train else "all"
    fraction = min(corpus.fraction, USE_SAMPLE_BYTES / max(corpus.size_bytes(part), 1))
    uses, chars = np.zeros(len(token_bytes(tokenizer)), np.int64), 0
    for texts, _ in slices(replace(corpus, fraction=fraction).batches(part, progress)):
        ids = np.fromiter(chain.from_iterable(tokenizer.encode_batch(texts)), np.int64)
        uses += np.bincount(ids, minlength=len(uses))
        chars += sum(map(len, texts))
    return TokenUse(uses.tolist(), chars, part == "all" and fraction < corpus.fraction)
