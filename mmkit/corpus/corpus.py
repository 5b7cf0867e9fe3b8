"""Which text to use, and its training and validation parts as a stream of batches."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import xxhash

from mmkit.i18n import msg
from mmkit.progress import Progress, Step, silent
from mmkit.store.textset import hash_texts

SAMPLE = Path(__file__).with_name("sample")

# "all" is every training record, for work that measures nothing; "train" leaves out what is held out.
Part = Literal["train", "val", "all"]


class Batch(NamedTuple):
    texts: list[str]
    source: str  # the domain or file that these records came from


@dataclass(frozen=True)
class Corpus:
    name: str = "sample"  # "sample", "open-korean", or a label for the user's files
    train: tuple[str, ...] = ()  # files, folders or globs
    val: tuple[str, ...] = ()
    field: str | None = None
    raw: bool = False
    skip_bad: bool = False
    fraction: float = 1.0  # of the training records, chosen by hash and `seed`
    seed: int = 0

    @property
    def holds_out(self) -> bool:
        """Whether validation is 5% of the training files, chosen by a hash of the text."""
        return bool(self.train) and not self.val

    def files(self, part: Part) -> list[Path]:
        if not self.train and not self.val:
            return sorted((SAMPLE / ("val" if part == "val" else "train")).glob("*.txt"))
        return [Path(path) for path in (self.val if part == "val" and self.val else self.train)]

    def batches(self, part: Part, progress: Progress = silent) -> Iterator[Batch]:
        files = self.files(part)
        done, total = 0, sum(file.stat().st_size for file in files)
        for file in files:
            with file.open("rb") as stream:
                while lines := stream.readlines(2**22):
                    done += sum(map(len, lines))
                    parse = file.suffix == ".jsonl"
                    texts = [json.loads(x)["text"] if parse else x.decode().rstrip("\r\n") for x in lines]
                    if self.holds_out and part != "all":
                        held = hash_texts(texts) % 20 == 0
                        texts = [t for t, h in zip(texts, held, strict=True) if h == (part == "val")]
                    progress(Step(msg("corpus.reading"), done, total, "bytes"))
                    yield Batch(texts, file.stem)

    def texts(self, part: Part) -> Iterator[str]:
        return (text for batch in self.batches(part) for text in batch.texts)

    def fingerprint(self, part: Part) -> str:
        """Changes when the part's text may have; for caches. Quick after the first call."""
        digest = xxhash.xxh3_128(repr((part, self.holds_out, self.field, self.raw, self.fraction)).encode())
        for file in self.files(part):
            digest.update(file.read_bytes())
        return digest.hexdigest()
