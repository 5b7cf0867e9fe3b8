"""The lab's recipe: byte-level BPE, in the file that BpeTrainer would save."""

import tokenizers

from mmkit.tokenizer.bytelevel import byte_level_backend
from mmkit.training.counting.counts import WordCounts
from mmkit.training.engine.merges import learn_merges
from mmkit.training.recipes.request import Request, Trained


def train(request: Request) -> Trained:
    words = count(request)
    return Trained(merged(words, request), words.trained_on, words.dropped_share)


def count(request: Request) -> WordCounts:
    """The corpus's words as ByteLevel cuts them."""
    splitter = _backend([], request) if request.normalizer() else None
    return request.words(splitter)


def merged(words: WordCounts, request: Request) -> tokenizers.Tokenizer:
    merges = learn_merges(
        words, request.learnt_size, min_frequency=request.options.min_frequency, progress=request.progress
    )
    return _backend([(merge.left, merge.right) for merge in merges], request)


def _backend(merges: list[tuple[bytes, bytes]], request: Request) -> tokenizers.Tokenizer:
    backend = byte_level_backend(merges, request.options.special_tokens)
    backend.normalizer = request.normalizer()
    return backend
