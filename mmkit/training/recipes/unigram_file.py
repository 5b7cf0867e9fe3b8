"""The tokenizer that the `unigram` and `compact` recipes save: a Unigram model over bytes."""

from collections.abc import Sequence

import tokenizers
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers

from mmkit.training.patterns import ascii_digit_groups
from mmkit.training.recipes.request import Request

_NEVER = -1e6  # the score of a special token, which the model itself must not find in ordinary text


def unigram_backend(scored: Sequence[tuple[str, float]], request: Request) -> tokenizers.Tokenizer:
    """A Unigram model of the special tokens and these stored forms.

    `tokenizers` 1.0 takes the ByteLevel pre-tokenizer only before a BPE model, so the text is spelt in bytes
    by the normaliser of that name. The file needs no word pattern, because no piece reaches across one of its
    cuts in the training text.
    """
    special = request.added.names
    backend = tokenizers.Tokenizer(models.Unigram([*((token, _NEVER) for token in special), *scored], None))
    chosen, in_bytes = request.normalizer(), normalizers.ByteLevel()
    backend.normalizer = normalizers.Sequence([chosen, in_bytes]) if chosen else in_bytes
    if groups := ascii_digit_groups(request.digits):
        backend.pre_tokenizer = pre_tokenizers.Split(Regex(groups), "isolated")
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(list(special))
    return request.added.placed(backend)
