"""The lab's recipe: byte-level BPE, in the file that BpeTrainer would save."""

import tokenizers

from mmkit.tokenizer.bytelevel import byte_level_backend
from mmkit.training.counting.counts import WordCounts
from mmkit.training.merges import learn_merges
from mmkit.training.patterns import pre_tokenizer
from mmkit.training.recipes.request import Request, Trained


def train(request: Request) -> Trained:
    words = count(request)
    return Trained.from_words(merged(words, request), words)


def count(request: Request) -> WordCounts:
    """The corpus's words as the word pattern cuts them."""
    is_plain = not (request.normalizer() or request.pattern or request.digits)
    return request.words(None if is_plain else _backend([], request))


def merged(words: WordCounts, request: Request) -> tokenizers.Tokenizer:
    """The tokenizer that BPE learns from these words."""
    # A merge that spelt a special token would share its id, so ordinary text could then encode to it.
    special = {token.encode() for token in request.added.names if token.isascii()}
    merges = learn_merges(
        words,
        request.learnt_size,
        min_frequency=request.min_frequency,
        allow=lambda left, right: left + right not in special,
        progress=request.progress,
    )
    return request.added.placed(_backend([(merge.left, merge.right) for merge in merges], request))


def _backend(merges: list[tuple[bytes, bytes]], request: Request) -> tokenizers.Tokenizer:
    backend = byte_level_backend(merges, request.added.names)
    backend.normalizer = request.normalizer()
    backend.pre_tokenizer = pre_tokenizer(request.pattern, request.digits)
    return backend
