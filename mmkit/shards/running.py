"""Encodes a corpus into shards, or goes on with a run that was stopped."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from pathlib import Path

from filelock import FileLock, Timeout

from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.selection import is_held_out
from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.measure.encoding.encoder import map_encoded
from mmkit.progress import Progress, silent
from mmkit.shards.manifest import FORMAT_VERSION, PARTS, Manifest, resumed
from mmkit.shards.writer import ShardWriter
from mmkit.store.atomic import scratch_folder
from mmkit.store.paths import user_path
from mmkit.tokenizer.core import Tokenizer

SHARD_TOKENS = 100_000_000  # 200 MB as uint16
_SUGGESTED_TOKENS = 6


def write_shards(
    tokenizer: Tokenizer,
    folder: Path,
    corpus: Corpus,
    *,
    shard_tokens: int = SHARD_TOKENS,
    eos: str | None = None,
    progress: Progress = silent,
) -> Manifest:
    """Writes train-00000.bin and val-00000.bin onward, and manifest.json."""
    for source in filter(Path.is_dir, map(user_path, (*corpus.train, *corpus.val))):
        if folder.resolve().is_relative_to(source.resolve()):
            raise InputError("shards.in_corpus", path=folder, source=source)
    manifest = _planned(tokenizer, corpus, shard_tokens, eos)
    with explained(folder), scratch_folder(folder) as scratch, _alone_in(folder):
        manifest = resumed(folder, manifest)
        if not manifest.complete:
            _write(tokenizer, folder, corpus, manifest, scratch, progress)
    return manifest


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Two runs would mix their shards. A run can take hours, so the second is refused rather than kept waiting."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    try:
        with FileLock(Path(tempfile.gettempdir(), f"mmkit-shards-{name}.lock"), timeout=0):
            yield
    except Timeout as error:
        raise InputError("shards.busy", path=folder) from error


def _planned(tokenizer: Tokenizer, corpus: Corpus, shard_tokens: int, eos: str | None) -> Manifest:
    if shard_tokens < 1:
        raise InputError("shards.bad_size", given=shard_tokens)
    eos, vocab = tokenizer.role("eos") if eos is None else eos, tokenizer.backend.get_vocab()
    if eos is None or eos not in vocab:
        added = [token.content for token in tokenizer.backend.get_added_tokens_decoder().values()]
        hint = msg("shards.candidates", tokens=", ".join(added[:_SUGGESTED_TOKENS])) if added else ""
        key = "shards.no_eos" if eos is None else "shards.unknown_eos"
        raise InputError(key, name=tokenizer.name, token=eos, hint=hint)
    vocab_size = max(vocab.values()) + 1
    return Manifest(
        format_version=FORMAT_VERSION,
        dtype="uint16" if vocab_size <= 2**16 else "uint32",
        byte_order="little",
        vocab_size=vocab_size,
        eos_token=eos,
        eos_id=vocab[eos],
        shard_tokens=shard_tokens,
        tokenizer=tokenizer.name,
        tokenizer_sha256=tokenizer.sha256,
        corpus=corpus.name,
        corpus_fingerprint="".join(map(corpus.fingerprint, _parts(corpus))),
    )


def _write(
    tokenizer: Tokenizer, folder: Path, corpus: Corpus, manifest: Manifest, scratch: Path, progress: Progress
) -> None:
    writers: dict[str, ShardWriter] = {part: ShardWriter(manifest, part, scratch) for part in PARTS}

    def publish() -> None:
        """The manifest is saved first, so that every shard in the folder is one that it lists."""
        if any(writer.finished for writer in writers.values()):
            manifest.save(folder)
        for writer in writers.values():
            for path in writer.finished:
                path.replace(folder / path.name)
            writer.finished.clear()

    unwritten = _unwritten(corpus, {part: manifest.splits[part].records for part in PARTS}, progress)
    for chunk, (encoded,) in map_encoded(lambda _, __, ids: ids, [tokenizer], unwritten):
        for part, start, end in chunk.runs:
            writers[part].write(encoded.part(start, end))
        publish()
    for writer in writers.values():
        writer.close()
    publish()
    manifest.complete = True
    manifest.save(folder)


def _unwritten(
    corpus: Corpus, written: dict[str, int], progress: Progress
) -> Iterator[tuple[list[str], str]]:
    """The records of each split after those that are written already, which are read but not encoded again."""
    stage = msg("shards.encoding")
    for part, texts in _in_order(corpus, lambda step: progress(replace(step, stage=stage))):
        yield texts[written[part] :], part
        written[part] = max(written[part] - len(texts), 0)


def _in_order(corpus: Corpus, progress: Progress) -> Iterator[tuple[Part, list[str]]]:
    """Runs of records with their split, in the files' order. Each file is read once."""
    if corpus.holds_out:
        for batch in replace(corpus, fraction=1.0).batches("all", progress, in_order=True):
            held_out = is_held_out(batch.texts)
            yield "train", corpus.select("all", list(compress(batch.texts, (~held_out).tolist())))
            yield "val", list(compress(batch.texts, held_out.tolist()))
    else:
        for part in _parts(corpus):
            yield from ((part, batch.texts) for batch in corpus.batches(part, progress, in_order=True))


def _parts(corpus: Corpus) -> Sequence[Part]:
    return PARTS if corpus.is_built_in or corpus.train else ["val"]
