"""The smaller vocabularies inside a BPE: its first merges are exactly what a shorter training leaves."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer


@dataclass(frozen=True)
class Ladder:
    """The last tokens of a BPE, which can be taken off one at a time."""

    smallest: int  # the vocabulary size without any of them
    steps: list[tuple[int, ...]]  # for each id from `smallest` up: two tokens, or a character's bytes
    merges_kept: list[int]  # how many of the file's merges each size from `smallest` up has

    @property
    def largest(self) -> int:
        return self.smallest + len(self.steps)

    def parts(self, id_: int) -> tuple[int, ...]:
        return self.steps[id_ - self.smallest]

    def check(self, vocab_size: int) -> None:
        if not self.smallest <= vocab_size <= self.largest:
            raise InputError("size.outside", size=vocab_size, smallest=self.smallest, largest=self.largest)

    def ids_at(self, ids: Iterable[int], vocab_size: int) -> list[int]:
        """What the vocabulary of this size makes of the text that the whole one encodes as `ids`."""
        self.check(vocab_size)
        done, pending = [], list(ids)[::-1]
        while pending:
            id_ = pending.pop()
            if id_ < vocab_size:
                done.append(id_)
            else:
                pending += reversed(self.parts(id_))
        return done


_LADDERS: WeakKeyDictionary[Tokenizer, Ladder] = WeakKeyDictionary()


def ladder(tokenizer: Tokenizer) -> Ladder:
    """The tokens that can be removed from the end of the vocabulary: each must come from exactly one merge.

    For a BPE trained here, that leaves the bytes. A character that an extension added can be removed too.
    """
    if tokenizer not in _LADDERS:
        _LADDERS[tokenizer] = _ladder(tokenizer)
    return _LADDERS[tokenizer]


def _ladder(tokenizer: Tokenizer) -> Ladder:
    model = tokenizer.spec["model"]
    if "merges" not in model:
        raise InputError("size.not_bpe", name=tokenizer.name)
    vocab = model["vocab"]
    pairs = (merge.split(" ", 1) if isinstance(merge, str) else merge for merge in model["merges"])
    merges = [(vocab[left], vocab[right], vocab.get(left + right, -1)) for left, right in pairs]
    added = {token["id"] for token in tokenizer.spec.get("added_tokens", ())}
    makers = Counter(result for _, _, result in merges)
    first_use = {part: rank for rank, merge in reversed(list(enumerate(merges))) for part in merge[:2]}

    size, kept = tokenizer.vocab_size, len(merges)
    steps: list[tuple[int, ...]] = []
    merges_kept = [kept]
    while True:
        # The encoder takes an added token out of the text before any merge, so a merge that makes one never runs.
        rank = kept - 1
        while rank >= 0 and merges[rank][2] in added and merges[rank][2] < size - 1:
            rank -= 1
        last = size - 1
        if last in added:
            break
        if rank >= 0 and merges[rank][2] == last and makers[last] == 1 and first_use.get(last, rank) >= rank:
            steps.append(merges[rank][:2])
            kept = rank
        elif last >= tokenizer.info.get("base_size", size) and not makers[last]:
            steps.append(_spelling(tokenizer.backend.id_to_token(last) or "", model))
        else:
            break
        merges_kept.append(kept)
        size = last
    return Ladder(size, steps[::-1], merges_kept[::-1])


def _spelling(char: str, model: dict[str, Any]) -> tuple[int, ...]:
    """The ids that stood for a character before an extension added it."""
    in_bytes = tuple(model["vocab"].get(f"<0x{byte:02X}>") for byte in char.encode())
    whole = model.get("byte_fallback") and None not in in_bytes
    return in_bytes if whole else (model["vocab"][model["unk_token"]],)


def truncated(tokenizer: Tokenizer, vocab_size: int) -> Tokenizer:
    """The tokenizer that the same training would have left had it stopped at `vocab_size`.

    Extra files, such as merges.txt, describe the larger vocabulary and are left out.
    """
    steps = ladder(tokenizer)
    steps.check(vocab_size)
    if vocab_size == steps.largest:
        return tokenizer
    model = tokenizer.spec["model"]
    kept = steps.merges_kept[vocab_size - steps.smallest]
    vocab = {token: id_ for token, id_ in model["vocab"].items() if id_ < vocab_size}
    spec = tokenizer.spec | {"model": model | {"vocab": vocab, "merges": model["merges"][:kept]}}
    info = dict(tokenizer.info)
    if "requested_size" in info:
        info["requested_size"] = vocab_size
    return tokenizer.changed(source=json.dumps(spec, ensure_ascii=False, indent=2), info=info, extra_files={})
