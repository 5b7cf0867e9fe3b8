"""Duplicates within a set of records and overlap between two, in bounded memory."""

from collections.abc import Sequence

import numpy as np

from mmkit.i18n import Message, msg
from mmkit.store.textset import Hashes, hash_texts

MAX_DISTINCT = 1_000_000


class Repeats:
    """How often each text was met. Past MAX_DISTINCT, one text in 2, 4, 8 ... is followed, chosen by hash."""

    def __init__(self) -> None:
        self._halvings = 0
        self._hashes: Hashes = np.empty(0, np.uint64)
        self._counts: np.ndarray = np.empty(0)
        self._pending: list[Hashes] = []
        self._pending_count = 0

    def add(self, texts: Sequence[str]) -> None:
        hashes = hash_texts(texts)
        self._pending.append(hashes[_followed(hashes, self._halvings)])
        self._pending_count += len(self._pending[-1])
        if self._pending_count > MAX_DISTINCT // 2:
            self._settle()

    @property
    def is_estimate(self) -> bool:
        self._settle()
        return self._halvings > 0

    def duplicates(self) -> int:
        """Records that repeat an earlier one."""
        self._settle()
        return (int(self._counts.sum()) - len(self._counts)) << self._halvings

    def share_in(self, other: "Repeats") -> float:
        """The share of these different texts that `other` met too."""
        self._settle()
        other._settle()
        asked = self._hashes[_followed(self._hashes, other._halvings)]
        return float(np.isin(asked, other._hashes, assume_unique=True).mean()) if len(asked) else 0.0

    def _settle(self) -> None:
        if not self._pending:
            return
        hashes, index = np.unique(np.concatenate([self._hashes, *self._pending]), return_inverse=True)
        counts = np.bincount(index, np.concatenate([self._counts, np.ones(self._pending_count)]))
        while len(hashes) > MAX_DISTINCT:
            self._halvings += 1
            kept = _followed(hashes, self._halvings)
            hashes, counts = hashes[kept], counts[kept]
        self._hashes, self._counts, self._pending, self._pending_count = hashes, counts, [], 0


def _followed(hashes: Hashes, halvings: int) -> np.ndarray:
    return hashes <= np.uint64((2**64 - 1) >> halvings)


def percent(share: float) -> str:
    """Never rounds a share that is there down to nothing."""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def overlap_warning(share: float) -> list[Message]:
    return [msg("corpus.overlap", share=percent(share))] if share else []
