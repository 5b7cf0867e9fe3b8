"""manifest.json: what a folder of shards holds, and how far an unfinished run has come."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from mmkit.corpus.corpus import Part
from mmkit.store.atomic import json_bytes, sha256_of, write_bytes
from mmkit.store.ownership import folder_outputs

FILE = "manifest.json"
FORMAT_VERSION = 1
PARTS: tuple[Part, ...] = ("train", "val")


@dataclass(frozen=True)
class Shard:
    file: str
    tokens: int
    sha256: str
    # The next shard starts in the record with this number, after this many of its tokens.
    next_record: int
    next_offset: int


@dataclass
class ShardedPart:
    """The training or the validation part of the corpus, as it is written so far."""

    records: int = 0
    tokens: int = 0  # with each record's eos and bos
    shards: list[Shard] = field(default_factory=list)


@dataclass
class ShardManifest:
    format_version: int
    dtype: Literal["uint16", "uint32"]
    byte_order: Literal["little"]
    vocab_size: int  # one more than the largest id
    eos_token: str
    eos_id: int
    shard_tokens: int
    tokenizer: str
    tokenizer_sha256: str
    corpus: str
    corpus_fingerprint: str
    bos_token: str | None = None
    bos_id: int | None = None
    record: str | None = None  # how plain text was cut into records; None is by lines
    complete: bool = False
    splits: dict[str, ShardedPart] = field(default_factory=lambda: {part: ShardedPart() for part in PARTS})

    def shards(self, part: str) -> list[Shard]:
        return self.splits[part].shards if part in self.splits else []

    def save(self, folder: Path) -> None:
        write_bytes(folder / FILE, json_bytes(asdict(self)))


def shard_name(part: str, number: int) -> str:
    return f"{part}-{number:05d}.bin"


def read_manifest(folder: Path) -> ShardManifest | None:
    """None if the folder has no manifest of shards."""
    if "shards" not in folder_outputs(folder):
        return None
    from mmkit.store.json_files import read_json  # pydantic is slow to import, and a first run needs none

    return read_json(folder / FILE, ShardManifest, versions=[FORMAT_VERSION])


def whole_shards(folder: Path, part: str, shards: list[Shard]) -> list[Shard]:
    """The shards before the first one that is missing or damaged."""
    for number, shard in enumerate(shards):
        if not (path := folder / shard_name(part, number)).is_file() or sha256_of(path) != shard.sha256:
            return shards[:number]
    return shards
