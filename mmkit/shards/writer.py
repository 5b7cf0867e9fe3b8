"""Cuts the ids of one split's records into shards of equal length."""

import hashlib
from pathlib import Path

import numpy as np

from mmkit.errors import InputError
from mmkit.measure.encoding.rows import Rows
from mmkit.shards.manifest import Manifest, Shard, shard_name

MAX_SHARDS = 100_000  # of a split; with more, the five digits of their names would no longer sort in order


class ShardWriter:
    """Goes on after the shards that the manifest lists. It writes into `scratch` and adds to the manifest."""

    def __init__(self, manifest: Manifest, part: str, scratch: Path) -> None:
        self._manifest, self._part, self._scratch = manifest, part, scratch
        self._split = manifest.splits[part]
        self._to_skip = self._split.shards[-1].next_offset if self._split.shards else 0
        self._digest, self._tokens = hashlib.sha256(), 0  # of the shard that is being written
        self.finished: list[Path] = []  # whole shards that are still in the scratch folder

    @property
    def _path(self) -> Path:
        return self._scratch / shard_name(self._part, len(self._split.shards))

    def write(self, encoded: Rows) -> None:
        """Adds the next records, each followed by the eos."""
        kind = np.dtype(self._manifest.dtype).newbyteorder("<")
        ids = np.insert(encoded.values.astype(kind), encoded.offsets[1:], self._manifest.eos_id)
        starts = encoded.offsets + np.arange(len(encoded.offsets))
        done, self._to_skip = self._to_skip, 0
        while done < len(ids):
            piece = ids[done : done + self._manifest.shard_tokens - self._tokens]
            with self._path.open("ab") as file:
                file.write(piece.data)
            self._digest.update(piece.data)
            self._tokens, done = self._tokens + len(piece), done + len(piece)
            if self._tokens == self._manifest.shard_tokens:
                record = int(starts.searchsorted(done, "right")) - 1
                self._finish(self._split.records + record, done - int(starts[record]))
        self._split.records += len(encoded)

    def close(self) -> None:
        """Finishes the last shard, which is shorter than the others."""
        if self._tokens:
            self._finish(self._split.records, 0)

    def _finish(self, next_record: int, next_offset: int) -> None:
        if len(self._split.shards) == MAX_SHARDS:
            raise InputError("shards.too_many", limit=MAX_SHARDS)
        self.finished.append(self._path)
        shard = Shard(self._path.name, self._tokens, self._digest.hexdigest(), next_record, next_offset)
        self._split.shards.append(shard)
        self._split.tokens += self._tokens
        self._digest, self._tokens = hashlib.sha256(), 0
