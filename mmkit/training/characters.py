"""Continue the training of a BPE over characters, as SentencePiece makes them for Llama 2, Mistral and Gemma.

Such a vocabulary spells a character that it lacks in bytes, or as its unknown token. No merge can mend that, so
an extension adds whole characters as well as merges, whichever saves more tokens.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import tokenizers
from tokenizers import Regex, models, pre_tokenizers

from mmkit.progress import Progress
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.counting.word_counts import WordCounts
from mmkit.training.engine.merges import GAP, Merge, Spelt, Start, learn_merges

NewToken = tuple[str] | tuple[str, str]  # a character or a merge, as the vocabulary stores them

_BYTE_TOKEN = re.compile("<0x[0-9A-F]{2}>")
_TWO_DIGITS = re.compile("[0-9]{2}")


def word_splitter(base: Tokenizer) -> tokenizers.Tokenizer:
    """The base's own pipeline, and then a cut before each run of spaces, which many such files leave out."""
    splitter = tokenizers.Tokenizer(models.BPE())
    splitter.normalizer = base.backend.normalizer
    at_spaces = pre_tokenizers.Split(Regex("[▁ ]*[^▁ ]+|[▁ ]+"), "isolated")
    splitter.pre_tokenizer = pre_tokenizers.Sequence([*filter(None, [base.backend.pre_tokenizer]), at_spaces])
    return splitter


def learn_tokens(
    base: Tokenizer, words: WordCounts, add: int, allow: Callable[[bytes], bool], progress: Progress
) -> list[NewToken]:
    """The `add` characters and merges that save the most tokens, each after those that it is made of."""
    savings = {char: saved for char, saved in _missing_characters(base, words) if allow(char.encode())}
    vocabulary = base.backend.get_vocab(with_added_tokens=False)
    learnt = vocabulary.keys() - _added(base)
    joins_digits = any(_TWO_DIGITS.search(token) and not _BYTE_TOKEN.fullmatch(token) for token in learnt)

    def allowed(left: bytes, right: bytes) -> bool:
        # Llama and Gemma give each digit a token of its own, and their arithmetic relies on that.
        return allow(left + right) and (joins_digits or not re.search(b"[0-9]", left + right))

    merges = learn_merges(words, add, start=_start(base, list(savings)), allow=allowed, progress=progress)
    return list(islice(_by_saving(savings, merges), add))


def _missing_characters(base: Tokenizer, words: WordCounts) -> list[tuple[str, int]]:
    """The characters that the base lacks, each with the tokens that it would save, the most first."""
    model, known = base.backend.model, base.backend.get_vocab().keys()
    if not model.byte_fallback and (model.fuse_unk or model.unk_token is None):
        return []  # a run of unknown characters is one token or none, so knowing one would lengthen the text
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for char in word.decode():
            if char not in known:
                counts[char] += count
    # A character that was the unknown token is valued as if it had been spelt in bytes.
    savings = Counter({char: count * (len(char.encode()) - 1) for char, count in sorted(counts.items())})
    return (+savings).most_common()


def _added(base: Tokenizer) -> set[str]:
    return {token.content for token in base.backend.get_added_tokens_decoder().values()}


def _start(base: Tokenizer, characters: Sequence[str]) -> Start:
    """The base's tokens and these characters. No new token reaches across a byte or an unknown token."""
    vocabulary = base.backend.get_vocab()
    vocabulary |= {char: id_ for id_, char in enumerate(characters, len(vocabulary))}
    spec = {"model": base.spec["model"] | {"vocab": vocabulary, "dropout": None}}
    encoder = tokenizers.Tokenizer.from_str(json.dumps(spec))
    apart = _added(base) | {base.backend.model.unk_token, *filter(_BYTE_TOKEN.fullmatch, vocabulary)}
    tokens = sorted(vocabulary.keys() - apart, key=vocabulary.__getitem__)
    renumbered = np.full(len(vocabulary) + 1, GAP, np.int32)  # the extra place marks a word's end
    renumbered[[vocabulary[token] for token in tokens]] = np.arange(len(tokens))

    def spell(words: WordCounts) -> Spelt:
        spelt = [
            [*encoding.ids, len(vocabulary)]
            for batch in words.chunks(2**16)
            for encoding in encoder.encode_batch_fast([word.decode() for word, _ in batch.items()])
        ]
        ids = np.fromiter(chain.from_iterable(spelt), np.int64)
        return renumbered[ids], np.flatnonzero(ids == len(vocabulary)) + 1

    return Start([token.encode() for token in tokens], spell, {token.encode() for token in vocabulary})


def _by_saving(savings: dict[str, int], merges: Sequence[Merge]) -> Iterator[NewToken]:
    """A character saves at least as much as any merge that holds it, so it comes before that merge."""
    waiting = list(savings)[::-1]
    for merge in merges:
        while waiting and savings[waiting[-1]] >= merge.count:
            yield (waiting.pop(),)
        yield merge.left.decode(), merge.right.decode()
    yield from ((char,) for char in reversed(waiting))
