"""manifest.json: what a folder of shards holds, and how far an unfinished run has come."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from mmkit.corpus.corpus import Part
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.store.atomic import json_bytes, sha256_of, write_bytes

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
class Split:
    records: int = 0
    tokens: int = 0  # with the eos after each record
    shards: list[Shard] = field(default_factory=list)


@dataclass
class Manifest:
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
    complete: bool = False
    splits: dict[str, Split] = field(default_factory=lambda: {part: Split() for part in PARTS})

    def save(self, folder: Path) -> None:
        write_bytes(folder / FILE, json_bytes(asdict(self)))


def shard_name(part: str, number: int) -> str:
    return f"{part}-{number:05d}.bin"


def resumed(folder: Path, wanted: Manifest) -> Manifest:
    """`wanted`, with the whole shards that an earlier run of the same work left. Other work is never replaced."""
    if not (folder / FILE).exists():
        if foreign := [path for part in PARTS for path in folder.glob(f"{part}-{'[0-9]' * 5}.bin")]:
            raise InputError("shards.foreign", path=min(foreign))
        return wanted
    earlier = _read(folder / FILE)
    same = {
        "tokenizer": earlier.tokenizer_sha256 == wanted.tokenizer_sha256,
        "corpus": earlier.corpus_fingerprint == wanted.corpus_fingerprint,
        "eos": earlier.eos_id == wanted.eos_id,
        "size": earlier.shard_tokens == wanted.shard_tokens,
    }
    if other := [what for what, is_same in same.items() if not is_same]:
        raise InputError("shards.other_work", path=folder, what=msg(f"shards.other_{other[0]}"))
    listed = {part: earlier.splits.get(part, Split()).shards for part in PARTS}
    whole = {part: _whole(folder, part, listed[part]) for part in PARTS}
    if earlier.complete and whole == listed:
        return earlier
    for part, shards in whole.items():
        full = [shard for shard in shards if shard.tokens == wanted.shard_tokens]
        wanted.splits[part] = Split(
            full[-1].next_record if full else 0, len(full) * wanted.shard_tokens, full
        )
    return wanted


def _read(path: Path) -> Manifest:
    from mmkit.store.json_files import read_json  # pydantic is slow to import, and a first run needs none

    if "shard_tokens" not in read_json(path, dict[str, object]):
        raise InputError("shards.foreign", path=path)
    return read_json(path, Manifest, versions=[FORMAT_VERSION])


def _whole(folder: Path, part: str, shards: list[Shard]) -> list[Shard]:
    """The shards up to the first that is missing or damaged."""
    for number, shard in enumerate(shards):
        path = folder / shard_name(part, number)
        if not path.is_file() or sha256_of(path) != shard.sha256:
            return shards[:number]
    return shards
