"""What a user should be told about a tokenizer that has just been trained."""

from collections.abc import Iterator

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import Message, msg
from mmkit.tokenizer.core import Tokenizer

SEARCHED_CHARS = 4_000_000  # of each part, so that looking for an example takes about a second
EXAMPLE_CHARS = 30


def training_warnings(tokenizer: Tokenizer, corpus: Corpus) -> list[Message]:
    return [*_shortfalls(tokenizer)]


def _shortfalls(tokenizer: Tokenizer) -> Iterator[Message]:
    info = tokenizer.info
    if tokenizer.vocab_size < info.get("requested_size", 0):
        yield msg("recipes.saturated", size=tokenizer.vocab_size, requested=info["requested_size"])
    if info.get("dropped_share"):
        yield msg("recipes.dropped", share=info["dropped_share"])
