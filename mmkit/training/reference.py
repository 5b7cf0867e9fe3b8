"""Byte-level BPE in plain Python, to be read. It learns the same merges as the engine, only slowly.

>>> merges = train(["학교 학생"], max_merges=2)
>>> vocabulary(merges)[-1].decode()
'학'
>>> decode(encode("학원", merges), merges)
'학원'
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from tokenizers.pre_tokenizers import ByteLevel

from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, SPECIAL_TOKENS, stored_bytes

Word = tuple[int, ...]  # token ids
Pair = tuple[int, int]

# Before any merge: three special tokens, then every byte. No text can be unknown.
BASE = (*(token.encode() for token in SPECIAL_TOKENS), *(bytes([byte]) for byte in BYTES_IN_ID_ORDER))
ID_OF_BYTE = {byte: BASE.index(bytes([byte])) for byte in range(256)}


def words_of(text: str) -> list[Word]:
    """Cut before spaces and around punctuation, and spell each word in bytes. No merge crosses a cut."""
    words = ByteLevel(add_prefix_space=False).pre_tokenize_str(text)
    return [tuple(ID_OF_BYTE[byte] for byte in stored_bytes(word)) for word, _ in words]


def count_pairs(words: dict[Word, int]) -> Counter[Pair]:
    """How often each two tokens are neighbours, given how often each word occurs."""
    counts: Counter[Pair] = Counter()
    for word, uses in words.items():
        for pair in pairwise(word):
            counts[pair] += uses
    return counts


def merge(word: Word, pair: Pair, new_id: int) -> Word:
    """Replace the pair with one token wherever it stands, from left to right."""
    if pair[0] not in word:
        return word
    merged: list[int] = []
    for id_ in word:
        if merged and (merged[-1], id_) == pair:
            merged[-1] = new_id
        else:
            merged.append(id_)
    return tuple(merged)


def rounds(texts: Iterable[str]) -> Iterator[tuple[Pair, Counter[Pair]]]:
    """Training: count, merge the winner, repeat. Yields each winner and the counts, until pairs run out."""
    words: dict[Word, int] = Counter(word for text in texts for word in words_of(text))
    new_id = len(BASE)
    while counts := count_pairs(words):
        most = max(counts.values())
        winner = min(pair for pair in counts if counts[pair] == most)  # a tie goes to the smallest ids
        yield winner, counts
        words = {merge(word, winner, new_id): uses for word, uses in words.items()}
        new_id += 1


def train(texts: Iterable[str], max_merges: int) -> list[Pair]:
    """The merges, in the order learnt. They are the whole tokenizer."""
    return [winner for winner, _ in islice(rounds(texts), max_merges)]


def vocabulary(merges: Sequence[Pair]) -> list[bytes]:
    """The bytes of every token, by id."""
    tokens = list(BASE)
    for left, right in merges:
        tokens.append(tokens[left] + tokens[right])
    return tokens


def encode(text: str, merges: Sequence[Pair]) -> list[int]:
    """Start from bytes and replay the merges in order. Nothing is counted."""
    words = words_of(text)
    for new_id, pair in enumerate(merges, len(BASE)):
        words = [merge(word, pair, new_id) for word in words]
    return [id_ for word in words for id_ in word]


def decode(ids: Iterable[int], merges: Sequence[Pair]) -> str:
    """Join the bytes first, and only then read them: a token may hold part of a character."""
    tokens = vocabulary(merges)
    return b"".join(tokens[id_] for id_ in ids).decode(errors="backslashreplace")
