"""An existing vocabulary as the starting point for more merges."""

from collections.abc import Iterator

import numpy as np
import tokenizers

from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, stored_bytes, stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.counting.word_counts import WordCounts
from mmkit.training.engine.merges import GAP, Spelt, Start


def byte_level_start(start: Tokenizer) -> Start:
    """`start`'s tokens in the order of their ids, and a function that spells words with them."""
    vocabulary = start.backend.get_vocab(with_added_tokens=False)
    alphabet = frozenset(stored_form(BYTES_IN_ID_ORDER))
    stored = sorted(filter(alphabet.issuperset, vocabulary), key=vocabulary.__getitem__)
    # The model itself does the cutting. No stored form holds white space, so that can mark a word's end,
    # and also a byte that the vocabulary lacks (SmolLM2 lacks 21), which no new token may reach across.
    encoder = tokenizers.Tokenizer(start.backend.model)
    encoder.add_tokens([tokenizers.AddedToken(mark, normalized=False) for mark in "\n\t"])
    ids_by_name = encoder.get_vocab()
    end_id, lacking = ids_by_name["\n"], dict.fromkeys(map(ord, alphabet - vocabulary.keys()), "\t")
    renumbered = np.full(max(ids_by_name.values()) + 1, GAP, np.int32)
    renumbered[[vocabulary[token] for token in stored]] = np.arange(len(stored))

    def spell(words: WordCounts) -> Spelt:
        spelt = []
        for batch in words.chunks(2**16):  # an Encoding takes about 100 bytes a token
            lines = [stored_form(word).translate(lacking) + "\n" for word, _ in batch.items()]
            texts = ["".join(lines[at : at + 256]) for at in range(0, len(lines), 256)]
            spelt += [np.array(encoding.ids) for encoding in encoder.encode_batch_fast(texts)]
        ids = np.concatenate(spelt)
        return renumbered[ids], np.flatnonzero(ids == end_id) + 1

    pieces = [stored_bytes(token) for token in stored]
    return Start(pieces, spell, {*pieces, *_added(start)})


def _added(start: Tokenizer) -> Iterator[bytes]:
    """The pieces whose stored form is the name of an added token."""
    alphabet = frozenset(stored_form(BYTES_IN_ID_ORDER))
    names = (token.content for token in start.backend.get_added_tokens_decoder().values())
    return map(stored_bytes, filter(alphabet.issuperset, names))
