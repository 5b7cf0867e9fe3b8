"""Which tokens an adaptation adds to a model's tokenizer."""

import re

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.progress import Progress
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import token_bytes
from mmkit.training.extension import extend

_FIRST_BYTE_OF_A_SYLLABLE = re.compile(b"[\xea-\xed]")


def is_korean(token: bytes) -> bool:
    """Whether a Hangul syllable starts in the token, so that text without Hangul can never use it."""
    return bool(_FIRST_BYTE_OF_A_SYLLABLE.search(token))


def korean_ids(tokenizer: Tokenizer) -> list[int]:
    return [id_ for id_, token in enumerate(token_bytes(tokenizer)) if is_korean(token)]


def korean_extension(base: Tokenizer, add: int, corpus: Corpus, progress: Progress) -> Tokenizer:
    """Only Korean tokens are added, so other text keeps its ids.

    That keeps English as it was. It also keeps the checksum by which llama.cpp's converter recognises a
    tokenizer, which is taken from the ids of a text without Hangul.
    """
    extended = extend(base, add, corpus, part="train", allow=is_korean, progress=progress)
    if extended.vocab_size == base.vocab_size:
        raise InputError("adaptation.nothing_to_add", corpus=corpus.name)
    return extended


def keeps_other_text(extended: Tokenizer, base: Tokenizer) -> bool:
    return all(map(is_korean, token_bytes(extended)[base.vocab_size :]))
