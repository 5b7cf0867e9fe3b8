"""BERT's recipe: WordPiece, learnt as WordPieceTrainer learns it, by merging the most frequent pairs.

The pairs are merged by the lab's engine, which keeps to a limit on memory and breaks ties the same way every
time. A word is given to it behind a space, so a piece without that space is one that continues a word.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from mmkit.errors import InputError
from mmkit.store.atomic import json_bytes
from mmkit.tokenizer.bytelevel import lab_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.counting.word_counts import WordCounts, joined
from mmkit.training.merges import byte_level_start, learn_merges
from mmkit.training.recipes.added import ROLE_NAMES
from mmkit.training.recipes.request import Request, Trained

LIMIT_ALPHABET = 6000
MAX_LENGTH = 512
_ROLE_KEYS = tuple(f"{role}_token" for role in ROLE_NAMES)


def train(request: Request) -> Trained:
    special = request.added.names
    words = request.words(_backend(special, request))
    counted = Trained.from_words(_backend(special, request), words)
    alphabet, continuing = _alphabet(words)
    vocabulary = dict.fromkeys([*special, *alphabet, *(f"##{char}" for char in continuing)])
    if request.vocab_size < len(vocabulary):
        raise InputError(
            "recipes.under_wordpiece_floor",
            size=request.vocab_size,
            floor=len(vocabulary),
            special=len(special),
            letters=len(vocabulary) - len(special),
        )
    words = _spaced(words, frozenset(alphabet))
    merges = learn_merges(
        words,
        request.vocab_size - len(vocabulary),
        min_frequency=request.min_frequency,
        start=byte_level_start(_characters(alphabet)),
        allow=lambda left, right: _piece(left + right) not in vocabulary,
        progress=request.progress,
    )
    tokens = [*vocabulary, *(_piece(merge.left + merge.right) for merge in merges)]
    backend = request.added.placed(_backend(tokens, request))
    backend.post_processor = processors.BertProcessing(request.added.role("sep"), request.added.role("cls"))
    roles = {key: request.added.config[key] for key in _ROLE_KEYS if key in request.added.config}
    return replace(
        counted,
        backend=backend,
        alphabet_size=len(vocabulary) - len(special),
        config={
            "model_max_length": MAX_LENGTH,
            "do_lower_case": request.normalizer_name == "lowercase",
            "strip_accents": False,  # it would take every syllable apart
            "tokenize_chinese_chars": True,
            "model_input_names": ["input_ids", "token_type_ids", "attention_mask"],
        },
        extra_files={
            "vocab.txt": "".join(f"{backend.id_to_token(id_)}\n" for id_ in range(len(tokens))).encode(),
            "special_tokens_map.json": json_bytes(roles),
        },
    )


def _alphabet(words: WordCounts) -> tuple[list[str], list[str]]:
    """The most frequent characters, and those of them that occur inside a word, both sorted."""
    counts: Counter[str] = Counter()
    inside: set[str] = set()
    for word, count in words.items():
        text = word.decode()
        inside.update(text[1:])
        for char in text:
            counts[char] += count
    alphabet = sorted(sorted(counts, key=lambda char: (-counts[char], char))[:LIMIT_ALPHABET])
    return alphabet, [char for char in alphabet if char in inside]


def _spaced(words: WordCounts, alphabet: frozenset[str]) -> WordCounts:
    """Each word behind a space. One with a character outside the alphabet is always [UNK], so it is left out."""
    chunks = []
    for chunk in words.chunks():
        known = {b" " + word: count for word, count in chunk.items() if alphabet.issuperset(word.decode())}
        chunks.append(WordCounts.from_mapping(known))
    return joined(chunks)


def _characters(alphabet: Sequence[str]) -> Tokenizer:
    """A byte-level BPE whose tokens are these characters, alone and behind a space."""
    spelt = [char.encode() for char in alphabet]
    inner = dict.fromkeys((char[:end], char[end : end + 1]) for char in spelt for end in range(1, len(char)))
    return lab_tokenizer("characters", [*inner, *((b" ", char) for char in spelt)])


def _piece(token: bytes) -> str:
    return token[1:].decode() if token.startswith(b" ") else f"##{token.decode()}"


def _backend(tokens: Sequence[str], request: Request) -> tokenizers.Tokenizer:
    ids = {token: id_ for id_, token in enumerate(tokens)}
    backend = tokenizers.Tokenizer(models.WordPiece(ids, unk_token=request.added.role("unk")[0]))
    cleaner = normalizers.BertNormalizer(strip_accents=False, lowercase=False)
    chosen = request.normalizer()
    backend.normalizer = normalizers.Sequence([chosen, cleaner]) if chosen else cleaner
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.decoder = decoders.WordPiece()
    backend.add_special_tokens(list(request.added.names))
    return backend
