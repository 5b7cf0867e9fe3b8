"""What each added token buys: held-out compression for every N, from one extension."""

from dataclasses import dataclass

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.measure.curve import tokens_by_size, usage
from mmkit.progress import Progress, silent
from mmkit.tokenizer.core import Tokenizer


@dataclass(frozen=True)
class ExtensionCurve:
    chars_per_token: list[float]  # by the number of tokens added; the first is the base's own
    training_share: float  # of the validation records, those that were trained on


def extension_curve(extended: Tokenizer, corpus: Corpus, *, progress: Progress = silent) -> ExtensionCurve:
    """Exact, since an extension by fewer tokens is the first merges of this one."""
    base_size = extended.info.get("base_size")
    if not isinstance(base_size, int):
        raise InputError("extend.not_an_extension", name=extended.name)
    used = usage(extended, corpus, "val", progress)
    tokens = tokens_by_size(extended, used.total_counts)[base_size:]
    return ExtensionCurve((sum(used.chars.values()) / tokens.clip(1)).tolist(), used.training_share)
