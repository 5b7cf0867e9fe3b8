"""Cuts the ids of one split's records into shards of equal length."""

import hashlib
from pathlib import Path

import numpy as np

from mmkit.errors import InputError
from mmkit.measure.encoding.rows import Rows
from mmkit.shards.manifest import Shard, ShardManifest, shard_name

MAX_SHARDS = 100_000  # of a split; with more, the five digits of their names would no longer sort in order


class ShardWriter:
    """Writes one split's next shards into `scratch`, after those that the manifest lists, and adds them to it."""

    def __init__(self, manifest: ShardManifest, part: str, scratch: Path) -> None:
        self._manifest, self._part, self._scratch = manifest, part, scratch
        self._split = manifest.splits[part]
        self._to_skip = self._split.shards[-1].next_offset if self._split.shards else 0
        self._digest, self._tokens = hashlib.sha256(), 0  # of the shard that is being written

    @property
    def _path(self) -> Path:
        return self._scratch / shard_name(self._part, len(self._split.shards))

    def write(self, encoded: Rows) -> list[Path]:
        """Adds the next records, each between the bos, if there is one, and the eos. Returns the filled shards."""
        ids = encoded.values.astype(np.dtype(self._manifest.dtype).newbyteorder("<"))
        starts, one_each = encoded.offsets, np.arange(len(encoded.offsets))
        if self._manifest.bos_id is not None:
            ids, starts = np.insert(ids, starts[:-1], self._manifest.bos_id), starts + one_each
        ids, starts = np.insert(ids, starts[1:], self._manifest.eos_id), starts + one_each
        done, self._to_skip, finished = self._to_skip, 0, []
        while done < len(ids):
            piece = ids[done : done + self._manifest.shard_tokens - self._tokens]
            with self._path.open("ab") as file:
                file.write(piece.data)
            self._digest.update(piece.data)
            self._tokens, done = self._tokens + len(piece), done + len(piece)
            if self._tokens == self._manifest.shard_tokens:
                record = int(starts.searchsorted(done, "right")) - 1
                finished.append(self._finish(self._split.records + record, done - int(starts[record])))
        self._split.records += len(encoded)
        return finished

    def close(self) -> list[Path]:
        """Finishes the last shard, which is shorter than the others."""
        return [self._finish(self._split.records, 0)] if self._tokens else []

    def _finish(self, next_record: int, next_offset: int) -> Path:
        if len(self._split.shards) == MAX_SHARDS:
            raise InputError("shards.too_many", limit=MAX_SHARDS)
        shard = Shard(self._path.name, self._tokens, self._digest.hexdigest(), next_record, next_offset)
        self._split.shards.append(shard)
        self._split.tokens += self._tokens
        self._digest, self._tokens = hashlib.sha256(), 0
        return self._scratch / shard.file
