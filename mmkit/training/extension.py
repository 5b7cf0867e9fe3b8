"""Add tokens to a BPE by continuing its training. Every old id keeps its meaning.

A byte-level BPE gets new merges. A BPE over characters, as SentencePiece makes them for Llama 2, Mistral and
Gemma, spells a character that it lacks in bytes or as its unknown token. No merge can mend that, so it gets
whole characters as well as merges, whichever saves more tokens.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import tokenizers
from tokenizers import Regex, models, pre_tokenizers

from mmkit import limits
from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.progress import Progress, silent
from mmkit.store.atomic import json_bytes
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import SENTENCEPIECE
from mmkit.tokenizer.formats.sentencepiece_copy import BYTE_TOKEN
from mmkit.training.counting.counts import count_words
from mmkit.training.counting.word_counts import WordCounts
from mmkit.training.merges import GAP, Merge, Spelt, Start, byte_level_start, learn_merges
from mmkit.training.train import personal_info

MAP_FILE = "extension.json"
MAP_FORMAT_VERSION = 1

NewToken = tuple[str] | tuple[str, str]  # a character or a merge, as the vocabulary stores them

_TWO_DIGITS = re.compile("[0-9]{2}")


def extend(
    tokenizer: Tokenizer,
    add: int,
    corpus: Corpus,
    *,
    part: Part = "train",
    allow: Callable[[bytes], bool] = lambda token: True,
    memory_bytes: int | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """`tokenizer` with `add` more ids, or fewer if the corpus runs out of pairs. `allow` picks among new tokens.

    New merges rank after all old ones, so they only join tokens of the old split and no text gets longer.
    """
    check_extendable(tokenizer)
    size = tokenizer.vocab_size
    if not 1 <= add <= limits.MAX_VOCAB_SIZE - size:
        raise InputError(
            "extend.bad_add", add=add, most=limits.MAX_VOCAB_SIZE - size, limit=limits.MAX_VOCAB_SIZE
        )
    byte_level = _has_byte_level(tokenizer.spec.get("pre_tokenizer") or {})
    words = count_words(
        corpus,
        part,
        splitter=tokenizer.backend if byte_level else _word_splitter(tokenizer),
        skip=[token.content for token in tokenizer.backend.get_added_tokens_decoder().values()],
        memory_bytes=memory_bytes,
        vocab_size=2 * size + add,  # the old vocabulary stays in memory beside the new
        may_drop=True,
        workspace=workspace,
        progress=progress,
    )
    if byte_level:
        start = byte_level_start(tokenizer)
        merges = learn_merges(words, add, start=start, allow=lambda a, b: allow(a + b), progress=progress)
        new: list[NewToken] = [(stored_form(merge.left), stored_form(merge.right)) for merge in merges]
    else:
        new = _learn_over_characters(tokenizer, words, add, allow, progress)
    spec = _with_tokens(tokenizer, new)
    info = {
        "recipe": "extend",
        "base": tokenizer.name,
        "base_size": size,
        "requested_size": size + add,
        "corpus": corpus.name,
        "dropped_share": words.dropped_share,
        **personal_info(corpus, words.passed_over),
    }
    earlier = [] if tokenizer.trained_on is None else [tokenizer.trained_on]
    return Tokenizer(
        f"{tokenizer.name}+{len(new)}",
        json.dumps(spec, ensure_ascii=False, indent=2),
        tokenizer.config,
        info,
        words.trained_on.union(*earlier),
        _extra_files(tokenizer, spec["model"], new),
    )


def check_extendable(tokenizer: Tokenizer) -> None:
    """Refuse, with the reason, whatever is not a BPE that can be continued."""
    backend, name = tokenizer.backend, tokenizer.name
    if not isinstance(backend.model, models.BPE):
        raise InputError("extend.not_bpe", name=name, kind=type(backend.model).__name__)
    if '"ByteLevel"' in json.dumps(tokenizer.spec.get("normalizer")):
        raise InputError("extend.bytes_in_normaliser", name=name)
    if mark := backend.model.continuing_subword_prefix or backend.model.end_of_word_suffix:
        raise InputError("extend.marks_words", name=name, mark=mark)
    if set(backend.get_vocab().values()) != set(range(tokenizer.vocab_size)):
        raise InputError("extend.ids_have_gaps", name=name, last=tokenizer.vocab_size - 1)


def _has_byte_level(stage: dict[str, Any]) -> bool:
    return stage.get("type") == "ByteLevel" or any(map(_has_byte_level, stage.get("pretokenizers", ())))


def _with_tokens(tokenizer: Tokenizer, new: Sequence[NewToken]) -> dict[str, Any]:
    model = tokenizer.spec["model"]
    # On loading, an added token that the model lacks gets the first id after the model's, whatever the file says.
    # Listing it in the model keeps its id when new tokens follow.
    vocab = dict(sorted(tokenizer.backend.get_vocab().items(), key=lambda item: item[1]))
    vocab |= {"".join(parts): id_ for id_, parts in enumerate(new, len(vocab))}
    pairs = [parts for parts in new if len(parts) == 2]
    # A file stores all its merges as "left right" or all as lists, and cannot mix the two forms.
    as_lines = bool(model["merges"]) and isinstance(model["merges"][0], str)
    merges = [*model["merges"], *(map(" ".join, pairs) if as_lines else pairs)]
    return tokenizer.spec | {"model": model | {"vocab": vocab, "merges": merges}}


def _extra_files(base: Tokenizer, model: dict[str, Any], new: Sequence[NewToken]) -> dict[str, bytes]:
    """The base's other files with the new tokens added, and the map from each new id to the old ids it replaces."""
    files = dict(base.extra_files)
    if base.sentencepiece:
        files[SENTENCEPIECE] = base.sentencepiece  # Saving adds the new tokens to it.
    if "vocab.json" in files:
        files["vocab.json"] = json_bytes(model["vocab"])
    if "merges.txt" in files:
        files["merges.txt"] += "".join(f"{' '.join(parts)}\n" for parts in new if len(parts) == 2).encode()
    old_ids: dict[int, list[int]] = {}
    for id_, parts in enumerate(new, base.vocab_size):
        if len(parts) == 1:
            old_ids[id_] = [piece.id for piece in base.backend.model.tokenize(parts[0])]
        else:
            halves = (model["vocab"][half] for half in parts)
            old_ids[id_] = [old for half in halves for old in old_ids.get(half, [half])]
    record = {
        "format_version": MAP_FORMAT_VERSION,
        "base": base.name,
        "base_sha256": base.sha256,
        "base_vocab_size": base.vocab_size,
        "new_tokens": old_ids,
    }
    return files | {MAP_FILE: (json.dumps(record, ensure_ascii=False) + "\n").encode()}


def _word_splitter(base: Tokenizer) -> tokenizers.Tokenizer:
    """The base's own pipeline, and then a cut before each run of spaces, which many such files leave out."""
    splitter = tokenizers.Tokenizer(models.BPE())
    splitter.normalizer = base.backend.normalizer
    at_spaces = pre_tokenizers.Split(Regex("[▁ ]*[^▁ ]+|[▁ ]+"), "isolated")
    splitter.pre_tokenizer = pre_tokenizers.Sequence([*filter(None, [base.backend.pre_tokenizer]), at_spaces])
    return splitter


def _learn_over_characters(
    base: Tokenizer, words: WordCounts, add: int, allow: Callable[[bytes], bool], progress: Progress
) -> list[NewToken]:
    """The `add` characters and merges that save the most tokens, each after those that it is made of."""
    savings = {char: saved for char, saved in _missing_characters(base, words) if allow(char.encode())}
    vocabulary = base.backend.get_vocab(with_added_tokens=False)
    learnt = vocabulary.keys() - _added(base)
    joins_digits = any(_TWO_DIGITS.search(token) and not BYTE_TOKEN.fullmatch(token) for token in learnt)

    def allowed(left: bytes, right: bytes) -> bool:
        # Llama and Gemma give each digit a token of its own, and their arithmetic relies on that.
        return allow(left + right) and (joins_digits or not re.search(b"[0-9]", left + right))

    merges = learn_merges(
        words, add, start=_character_start(base, list(savings)), allow=allowed, progress=progress
    )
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


def _character_start(base: Tokenizer, characters: Sequence[str]) -> Start:
    """The base's tokens and these characters. No new token reaches across a byte or an unknown token."""
    vocabulary = base.backend.get_vocab()
    vocabulary |= {char: id_ for id_, char in enumerate(characters, len(vocabulary))}
    spec = {"model": base.spec["model"] | {"vocab": vocabulary, "dropout": None}}
    encoder = tokenizers.Tokenizer.from_str(json.dumps(spec))
    apart = _added(base) | {base.backend.model.unk_token, *filter(BYTE_TOKEN.fullmatch, vocabulary)}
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
