"""The data/ folder of an export or a handout: the corpus as it was trained on, with its credits."""

from dataclasses import replace
from pathlib import Path

import orjson

from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus, Part
from mmkit.i18n import Message, msg
from mmkit.progress import Progress

MAX_DATA_BYTES = 50_000_000  # a larger corpus is copied into an export only on request
DATA_FILES: dict[Part, str] = {"train": "data/pretrain.jsonl", "val": "data/pretrain_val.jsonl"}


def source_files(corpus: Corpus) -> set[Path]:
    return {file.resolve() for part in DATA_FILES for file in corpus.files(part)}


def is_small(corpus: Corpus) -> bool:
    """Whether an export includes this corpus by default."""
    return corpus.is_built_in or sum(file.stat().st_size for file in source_files(corpus)) <= MAX_DATA_BYTES


def write_data(corpus: Corpus, folder: Path, progress: Progress) -> None:
    (folder / "data").mkdir()
    for part, name in DATA_FILES.items():
        with (folder / name).open("wb") as sink:
            for batch in corpus.batches(part, lambda step: progress(replace(step, stage=msg("lab.writing")))):
                sink.writelines(b'{"text": %b}\n' % orjson.dumps(text) for text in batch.texts)
    if credits := corpus_credits(corpus):
        (folder / "data" / "CREDITS.txt").write_bytes("".join(f"{line}\n" for line in credits).encode())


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
