"""The `open-korean` corpus: sentences of four public collections, built once into the cache."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import orjson
import xxhash

from mmkit.corpus.formats.text import ENTITY_MARK
from mmkit.corpus.repairs import compose_hangul
from mmkit.corpus.selection import is_held_out
from mmkit.i18n import msg
from mmkit.progress import Progress, Step, silent
from mmkit.store import pinned, settings
from mmkit.store.atomic import write_bytes
from mmkit.store.cache import is_whole, make_way, seal

NAME = "open-korean"
_RECIPE_VERSION = 1  # part of the cached build's name: raise it when other sentences are taken


def _klue(content: str) -> Iterable[str]:
    if content.startswith("["):
        return (pair[key] for pair in json.loads(content) for key in ("premise", "hypothesis"))
    return (ENTITY_MARK.sub(r"\1", line) for line in re.findall(r"(?m)^## klue-[^\t\n]*\t(.*)", content))


def _kaist(content: str) -> Iterable[str]:
    return re.findall(r"(?m)^# text = (.*)", content)


def _chatbot(content: str) -> Iterable[str]:
    return (row[column] for row in csv.DictReader(io.StringIO(content)) for column in ("Q", "A"))


def _3i4k(content: str) -> Iterable[str]:
    return re.findall(r"(?m)^[1-9]\t(.*)", content)  # class 0 holds fragments, not sentences


@dataclass(frozen=True)
class Collection:
    name: str  # its records' source
    repository: str
    credit: str
    licence: str
    sentences: Callable[[str], Iterable[str]]

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}"


COLLECTIONS = (
    Collection("KLUE", "KLUE-benchmark/KLUE", "Park et al. (2021)", "CC BY-SA 4.0", _klue),
    Collection(
        "Kaist",
        "UniversalDependencies/UD_Korean-Kaist",
        "Choi, Han, Hwang and Chun (2018)",
        "CC BY-SA 4.0",
        _kaist,
    ),
    Collection("Chatbot", "songys/Chatbot_data", "Youngsook Song (2018)", "MIT", _chatbot),
    Collection("3i4K", "warnikchow/3i4k", "Won Ik Cho et al. (2018)", "CC BY-SA 4.0", _3i4k),
)


def pinned_files() -> list[pinned.PinnedFile]:
    return [file for collection in COLLECTIONS for file in pinned.pinned_files(collection.repository)]


def identity() -> str:
    """Stands for the corpus's content, and needs no file."""
    return xxhash.xxh3_64_hexdigest(f"{_RECIPE_VERSION}{[file.sha256 for file in pinned_files()]}".encode())


def _built() -> dict[str, Path]:
    folder = settings.cache_dir() / f"{NAME}-{identity()}"
    return {part: folder / f"{part}.jsonl" for part in ("train", "val")}


def is_on_disk() -> bool:
    """Whether using it needs no download."""
    return all(map(is_whole, _built().values())) or pinned.on_disk(pinned_files())


def prepare(*, download: bool = True, progress: Progress = silent) -> dict[str, Path]:
    """Its "train" and "val" files, downloaded and built if need be."""
    built = _built()
    if all(map(is_whole, built.values())):
        return built
    pinned.fetch(pinned_files(), download=download, progress=progress)
    sources: dict[str, str] = {}
    for done, collection in enumerate(COLLECTIONS):
        progress(Step(msg("corpus.building"), done, len(COLLECTIONS)))
        for file in pinned.pinned_files(collection.repository):
            for sentence in collection.sentences(file.location.read_text(encoding="utf-8-sig")):
                sources.setdefault(compose_hangul(sentence.strip()), collection.name)
    texts = list(filter(None, sources))
    lines: dict[str, list[bytes]] = {part: [] for part in built}
    for text, is_held in zip(texts, is_held_out(texts), strict=True):
        record = {"text": text, "source": sources[text]}
        lines["val" if is_held else "train"].append(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
    for part, path in built.items():
        make_way(path)
        write_bytes(path, b"".join(lines[part]))
        seal(path)
    return built
