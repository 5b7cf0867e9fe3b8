"""The data/ folder of an export or a handout: the corpus as JSONL, with its credits."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import orjson

from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus, Part
from mmkit.i18n import Message, msg
from mmkit.progress import Progress
from mmkit.store.outputs import FolderOutput

DATA_FILES: dict[Part, str] = {"train": "data/pretrain.jsonl", "val": "data/pretrain_val.jsonl"}


def write_folder(
    output: FolderOutput, files: Mapping[str, bytes], corpus: Corpus | None, progress: Progress
) -> None:
    """Write `files` and, if there is a corpus to include, data/. They appear all together or not at all."""
    with output.staged() as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        if corpus:
            write_data(corpus, folder, progress)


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
