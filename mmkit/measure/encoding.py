"""The one pass that encodes a corpus, chunk by chunk, in the fastest way that gives a tokenizer's own ids.

There are three ways. `encode_plainly` calls the tokenizer's own library, and the other two must agree with it.
`ByGigatoken` serves most BPE. `ByWords` encodes each distinct word once, for tokenizers that cut at spaces first.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray
from tokenizers import Regex, models, normalizers

from mmkit.corpus import workers
from mmkit.measure.chunks import Chunk, KnownWords, Rows, chunks, offsets_of
from mmkit.tokenizer.core import Tokenizer, steps_of
from mmkit.tokenizer.formats.gguf_pre import GGUF_PRE
from mmkit.tokenizer.formats.patterns import GPT2, PATTERNS
from mmkit.tokenizer.pieces import pieces
from mmkit.tokenizer.stretches import stretches
from mmkit.training.cores import on_all_cores
from mmkit.training.memory import MIB, default_memory_bytes

Done = TypeVar("Done")

FAST_FROM_CHARS = 2**20  # for less text, setting up a fast way takes longer than it saves

_WORKER_BYTES = 768 * MIB  # allowed for each tokenizer in a worker process, with the words that it remembers

SLICE_CHARS = 2**18  # `tokenizers` holds about 100 bytes a token, so texts go through it in slices

# gigatoken remembers every word it meets. Loading it anew after this much text keeps its memory flat.
RELOAD_CHARS = 2**26
_MAX_ODD_TOKENS = 32  # every chunk is searched for each of them
# gigatoken knows a newer Unicode, so it takes for letters some characters that `tokenizers` has not heard of.
_KEEP_UNASSIGNED = normalizers.Replace(Regex(r"\P{Cn}"), "")
# A normal form can join a mark or a loose jamo to the character before it.
_KEEP_JOINING = normalizers.Replace(Regex("[^\\p{M}\u1100-\u11ff]"), "")
_MARK = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
# The steps of Llama 2 and SOLAR, of Mistral, and of Gemma.
_MARKING_SPACES = (
    [{"type": "Prepend", "prepend": "▁"}, _MARK],
    [{"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}],
    [_MARK],
    [_MARK, {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious", "invert": False}],
)

# These normalisers change a word in the same way whatever stands beside it.
_LOCAL = {"BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled", "StripAccents"}
_CUT_AT_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}
_WORDS_A_TEXT = 100
# The pre-tokenizer patterns that always cut before a single space. Some others, such as BLOOM's, do not.
_CUTTING_PRE = "gpt-2 llama3 qwen2 qwen35 starcoder gpt-4o tekken deepseek-v3 falcon default"
WORD_PATTERNS = {(pattern,) for pattern in PATTERNS.values()} | {
    GGUF_PRE[pre].patterns for pre in _CUTTING_PRE.split()
}


class Encoders:
    """Some tokenizers at work on one corpus. A worker process keeps them loaded from piece to piece."""

    def __init__(self, tokenizers: Sequence[Tokenizer]) -> None:
        self._encoders = [Encoder(tokenizer, among=len(tokenizers)) for tokenizer in tokenizers]
        self._known_words: KnownWords | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Only what encoding needs is sent to a worker, and nothing that has been loaded."""
        return Encoders, (
            [replace(each.tokenizer, trained_on=None, extra_files={}) for each in self._encoders],
        )

    @property
    def max_workers(self) -> int:
        """How many processes with these tokenizers there is memory for. None is of use if they fill the cores here."""
        if len(self._encoders) >= workers.usable_cores():
            return 0
        return default_memory_bytes() // (_WORKER_BYTES * len(self._encoders))

    def map(
        self, work: Callable[[Tokenizer, Chunk, Rows], Done], batches: Iterable[tuple[list[str], str]]
    ) -> Iterator[tuple[Chunk, list[Done]]]:
        """Each chunk of the batches in order, with `work(tokenizer, chunk, ids)` for each tokenizer.

        `work` must depend on its arguments alone, since it runs in other threads while this one reads on.
        """

        def with_each(chunk: Chunk) -> tuple[Chunk, list[Done]]:
            done = on_all_cores(lambda each: work(each.tokenizer, chunk, each(chunk)), self._encoders)
            return chunk, list(done)

        # One chunk at a time, because an encoder carries the words that it has met from one chunk to the next.
        with ThreadPoolExecutor(1) as thread:
            pending = deque[Future[tuple[Chunk, list[Done]]]]()
            for chunk in chunks(batches, self._known_words):
                self._known_words = chunk.known_words
                pending.append(thread.submit(with_each, chunk))
                if len(pending) > 1:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)


class Encoder:
    """Encodes the chunks of one corpus. Where `among` encoders work at once, each keeps a smaller cache."""

    def __init__(self, tokenizer: Tokenizer, among: int = 1) -> None:
        self.tokenizer, self._among = tokenizer, among
        self._fast_way: Callable[[Chunk], Rows] | None = None

    def __call__(self, chunk: Chunk) -> Rows:
        """The ids of each record."""
        if self._fast_way is None and chunk.char_offsets[-1] >= FAST_FROM_CHARS:
            self._fast_way = self._fastest()
        return (self._fast_way or self._plainly)(chunk)

    def _fastest(self) -> Callable[[Chunk], Rows]:
        if self.tokenizer.sentencepiece is not None:
            return self._plainly
        if suits_gigatoken(self.tokenizer):
            with suppress(RuntimeError):
                return ByGigatoken(self.tokenizer, RELOAD_CHARS // self._among)
        return ByWords(self.tokenizer) if cuts_into_words(self.tokenizer) else self._plainly

    def _plainly(self, chunk: Chunk) -> Rows:
        return encode_plainly(self.tokenizer, chunk.texts)


def slices(texts: Sequence[str]) -> Iterator[slice]:
    """Runs of the texts that are small enough to encode, or to decode, at once."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
    start = 0
    while start < len(texts):
        end = int(ends.searchsorted(ends[start] - len(texts[start]) + SLICE_CHARS, "right"))
        yield slice(start, start := max(end, start + 1))


def encode_plainly(tokenizer: Tokenizer, texts: Sequence[str]) -> Rows:
    """The ids of each text. A text longer than a slice is encoded in stretches."""
    cut = [list(stretches(text, tokenizer.encode)) if len(text) > SLICE_CHARS else [text] for text in texts]
    parts = [part for text in cut for part in text]
    encoded = [Rows.of_ids(tokenizer.encode_batch(parts[run])) for run in slices(parts)]
    return Rows.stacked([Rows.of_ids([]), *encoded]).grouped(offsets_of(map(len, cut)))


def suits_gigatoken(tokenizer: Tokenizer) -> bool:
    """Whether the tokenizer is of a kind for which the tests show equal ids."""
    model = tokenizer.backend.model
    if not isinstance(model, models.BPE) or model.continuing_subword_prefix or model.end_of_word_suffix:
        return False
    is_tested = _is_like_llama2(tokenizer) if model.byte_fallback else _is_byte_level(tokenizer)
    return is_tested and len(_odd_tokens(tokenizer)) <= _MAX_ODD_TOKENS


def _is_byte_level(tokenizer: Tokenizer) -> bool:
    backend = tokenizer.backend
    match steps_of(backend.pre_tokenizer):
        case [{"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}]:
            has_pattern = True
        case [
            {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False},
            {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
        ]:
            # `tokenizers` reads the last plus sign as a repeat, and gigatoken as "possessive".
            has_pattern = "{1,3}+" not in pattern
        case _:
            has_pattern = False
    return has_pattern and all(step["type"] in ("NFC", "NFKC") for step in steps_of(backend.normalizer))


def _is_like_llama2(tokenizer: Tokenizer) -> bool:
    """Whether spaces become "▁", the text is not cut into words, and every byte has a token to fall back on."""
    backend = tokenizer.backend
    return (
        steps_of(backend.normalizer) + steps_of(backend.pre_tokenizer) in _MARKING_SPACES
        and not backend.model.ignore_merges
        and all(backend.token_to_id(f"<0x{byte:02X}>") is not None for byte in range(256))
    )


def _odd_tokens(tokenizer: Tokenizer) -> list[str]:
    """The added tokens with matching rules, such as `lstrip`, which gigatoken may apply differently."""
    added = tokenizer.backend.get_added_tokens_decoder().values()
    return [t.content for t in added if t.lstrip or t.rstrip or t.single_word or t.normalized]


class ByGigatoken:
    """Raises RuntimeError for what gigatoken refuses, such as a word pattern that it does not know."""

    def __init__(self, tokenizer: Tokenizer, reload_chars: int = RELOAD_CHARS) -> None:
        self._tokenizer, self._reload_chars = tokenizer, reload_chars
        backend, self._odd_tokens = tokenizer.backend, _odd_tokens(tokenizer)
        if backend.normalizer:  # such a token is also found in its normalised form
            self._odd_tokens += map(backend.normalizer.normalize_str, list(self._odd_tokens))
        # The text may have a space where the token has "▁", so search for its longest part without either.
        self._odd_tokens = [max(re.split("[ ▁]", token), key=len) for token in self._odd_tokens]
        self._source = backend.to_str().encode()
        self._normal_form = None if backend.model.byte_fallback else backend.normalizer
        if self._normal_form:  # `tokenizers` takes every record that it might change, so gigatoken skips it
            self._source = orjson.dumps(orjson.loads(self._source) | {"normalizer": None})
        self._load()

    def _load(self) -> None:
        import gigatoken

        self._fast, self._chars = gigatoken.Tokenizer.from_json(self._source), 0

    def __call__(self, chunk: Chunk) -> Rows:
        if self._chars > self._reload_chars:
            self._load()
        self._chars += chunk.char_offsets[-1]
        doubtful = self._doubtful(chunk)
        encoded = self._encode(chunk.texts.utf8)
        if not len(doubtful):
            return encoded
        again = encode_plainly(self._tokenizer, [chunk.texts[n] for n in doubtful])
        order = np.arange(len(encoded))
        order[doubtful] = len(encoded) + np.arange(len(again))
        return Rows.stacked([encoded, again]).take(order)

    def _encode(self, texts: list[bytes]) -> Rows:
        import awkward

        ids = self._fast.encode_batch(texts)
        return Rows(awkward.to_numpy(awkward.flatten(ids)), offsets_of(awkward.to_numpy(awkward.num(ids))))

    def _doubtful(self, chunk: Chunk) -> NDArray[np.int64]:
        """The numbers of the records that `tokenizers` must encode."""
        chars = _KEEP_UNASSIGNED.normalize_str(chunk.rare_chars)
        if self._normal_form:
            chars += _KEEP_JOINING.normalize_str(chunk.rare_chars)
            chars += "".join(
                char for char in chunk.rare_chars if self._normal_form.normalize_str(char) != char
            )
        found = np.zeros(len(chunk.texts), bool)
        found[chunk.records_with(chars)] = True
        for token in self._odd_tokens:
            if token in chunk.joined:
                found |= [token in text for text in chunk.texts]
        return np.flatnonzero(found)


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
