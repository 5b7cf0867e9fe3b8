"""The smaller vocabularies inside a BPE: its first merges are exactly what a shorter training leaves."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer


@dataclass(frozen=True)
class Ladder:
    """The last merges of a tokenizer, which can be taken off one at a time."""

    smallest: int  # the vocabulary size without any of them
    pairs: list[tuple[int, int]]  # the two parts of each id from `smallest` up
    merges_kept: list[int]  # how many of the file's merges each size from `smallest` up has

    @property
    def largest(self) -> int:
        return self.smallest + len(self.pairs)

    def parts(self, id_: int) -> tuple[int, int]:
        return self.pairs[id_ - self.smallest]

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
    """As far down as each last id comes from one merge: to the bytes, or to the base of an extension."""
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

    size, ranks = tokenizer.vocab_size, []
    for rank in reversed(range(len(merges))):
        result = merges[rank][2]
        if result in added and result < size - 1:
            continue  # the encoder takes an added token out of the text before any merge
        if result != size - 1 or result in added or makers[result] > 1 or first_use.get(result, rank) < rank:
            break
        ranks.append(rank)
        size -= 1
    ranks.reverse()
    merges_kept = [ranks[0] if ranks else len(merges), *(rank + 1 for rank in ranks)]
    return Ladder(size, [merges[rank][:2] for rank in ranks], merges_kept)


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
