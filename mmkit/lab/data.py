"""The data/ folder of an export or a handout: the corpus as JSONL, with its credits."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import orjson

from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.personal import suspects, without_identifiers
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.progress import Progress

DATA_FILES: dict[Part, str] = {"train": "data/pretrain.jsonl", "val": "data/pretrain_val.jsonl"}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write_data(corpus: Corpus, folder: Path, progress: Progress, *, redact: bool = False) -> int:
    """With `redact`, personal identifiers and the words near them are left out. Returns how many there were."""
    (folder / "data").mkdir()
    removed = 0
    for part, name in DATA_FILES.items():
        with (folder / name).open("wb") as sink:
            for batch in corpus.batches(part, lambda step: progress(replace(step, stage=msg("lab.writing")))):
                texts, count = _redacted(batch.texts) if redact else (batch.texts, 0)
                sink.writelines(b'{"text": %b}\n' % orjson.dumps(text) for text in texts)
                removed += count
            if not sink.tell():
                raise InputError("lab.only_personal", name=name)
    if credits := corpus_credits(corpus):
        (folder / "data" / "CREDITS.txt").write_bytes("".join(f"{line}\n" for line in credits).encode())
    return removed


def _redacted(texts: list[str]) -> tuple[list[str], int]:
    texts, removed = list(texts), 0
    for index in suspects([text.encode() for text in texts]):
        count = 1
        while count:  # The pieces, once joined, can form a new identifier.
            pieces, count = without_identifiers(texts[index])
            texts[index], removed = "".join(pieces), removed + count
    return [text for text in texts if text.strip()], removed


def corpus_credits(corpus: Corpus) -> list[Message]:
    """Who wrote a built-in corpus. The credit goes with every copy of its text and its figures."""
    if not corpus.is_built_in:
        return []
    if corpus.name != open_korean.NAME:
        return [msg("lab.credit_sample")]
    return [
        msg("lab.credit_collection", name=one.name, credit=one.credit, licence=one.licence, url=one.url)
        for one in open_korean.COLLECTIONS
    ]
