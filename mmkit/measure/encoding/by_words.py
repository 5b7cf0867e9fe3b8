"""Encodes each distinct word once, for tokenizers that cut text at spaces before their model sees it."""

from typing import Any

import numpy as np

from mmkit.measure.encoding.chunks import Chunk, KnownWords
from mmkit.measure.encoding.pipeline import steps_of
from mmkit.measure.encoding.plain import encode_plainly
from mmkit.measure.encoding.rows import Rows
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.patterns import GGUF_PRE, GPT2, PATTERNS
from mmkit.tokenizer.pieces import pieces

# These normalisers change a word in the same way whatever stands beside it.
_LOCAL = {"BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled", "StripAccents"}
_CUT_AT_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}
_WORDS_A_TEXT = 100
# The pre-tokenizer patterns that always cut before a single space. Those of EXAONE MoE and BLOOM do not.
WORD_PATTERNS = {(pattern,) for pattern in PATTERNS.values()} | {
    rule.patterns for rule in set(GGUF_PRE.values()) - {GGUF_PRE["exaone-moe"], GGUF_PRE["bloom"]}
}


def cuts_into_words(tokenizer: Tokenizer) -> bool:
    """Whether encoding a text word by word always gives the same ids as encoding it whole."""
    backend = tokenizer.backend
    cutters = [step for step in steps_of(backend.pre_tokenizer) if step["type"] != "Digits"]
    added = backend.get_added_tokens_decoder().values()
    return (
        all(map(_is_local, steps_of(backend.normalizer)))
        and (any(map(_cuts_at_spaces, cutters[:1])) or _patterns(cutters) in WORD_PATTERNS)
        and not any(step.get("prepend_scheme") == "first" for step in cutters)
        and not any(token.rstrip or " " in token.content for token in added)
    )


def _is_local(step: dict[str, Any]) -> bool:
    return (
        step["type"] in _LOCAL
        or step.get("pattern") == {"Regex": " {2,}"}
        or (step["type"] == "Strip" and not step["strip_left"])
    )


def _cuts_at_spaces(step: dict[str, Any]) -> bool:
    return step["type"] in _CUT_AT_SPACES or bool(step.get("use_regex") or step.get("split"))


def _patterns(cutters: list[dict[str, Any]]) -> tuple[str | None, ...]:
    """The regular expressions of a byte-level pre-tokenizer in order, with None for any other step."""
    found: list[str | None] = []
    for step in cutters:
        match step:
            case {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}:
                found.append(pattern)
            case {"type": "ByteLevel", "use_regex": has_pattern}:
                found += [GPT2] * has_pattern
            case _:
                found.append(None)
    return tuple(found)


class ByWords:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._known_words: KnownWords | None = None
        self._ids = Rows.of_ids([])  # of each known word
        self._dividers = [
            (id_, token.content)
            for id_, token in tokenizer.backend.get_added_tokens_decoder().items()
            if not (token.normalized or token.lstrip or token.single_word)
            and id_ != pieces(tokenizer).unknown_id
        ]

    def __call__(self, chunk: Chunk) -> Rows:
        with chunk.numbering:
            numbers, records = chunk.words
        if chunk.known_words is not self._known_words:
            self._known_words, self._ids = chunk.known_words, Rows.of_ids([])
        self._ids = Rows.stacked([self._ids, self._encode(chunk.known_words.since(len(self._ids)))])
        return self._ids.take(numbers).grouped(records)

    def _encode(self, words: list[str]) -> Rows:
        """`tokenizers` has a cost for each text, so many words go into one, each followed by a special token."""
        if self._dividers:
            id_, divider = self._dividers[0]
            starts = range(0, len(words), _WORDS_A_TEXT)
            texts = [divider.join(words[start : start + _WORDS_A_TEXT]) + divider for start in starts]
            ids = encode_plainly(self._tokenizer, texts).values
            ends = np.flatnonzero(ids == id_)
            if len(ends) == len(words):  # there are more if a word holds that special token itself
                return Rows(ids[ids != id_], np.concatenate([[0], ends - np.arange(len(ends))]))
        return encode_plainly(self._tokenizer, words)
