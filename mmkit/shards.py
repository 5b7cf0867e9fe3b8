"""Writes a corpus as flat files of token ids, or goes on with a run that was stopped; see docs/shards.md."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock, Timeout

from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.mapping import CorpusPass, PieceWork
from mmkit.corpus.options import DOCUMENTS
from mmkit.corpus.selection import is_held_out
from mmkit.corpus.sources import Batch
from mmkit.errors import InputError, explained
from mmkit.findings import Findings
from mmkit.i18n import msg
from mmkit.measure.chunks import Rows
from mmkit.measure.encoding import Encoders
from mmkit.options import option
from mmkit.progress import Progress, silent
from mmkit.store.atomic import json_bytes, scratch_folder, sha256_of, write_bytes
from mmkit.store.outputs import FolderOutput, guard_folder
from mmkit.store.ownership import folder_outputs
from mmkit.store.paths import user_path, without_path
from mmkit.store.texts import Texts
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.sizes import parse_tokens

FILE = "manifest.json"
FORMAT_VERSION = 1
PARTS: tuple[Part, ...] = ("train", "val")

_SUGGESTED_TOKENS = 6
# The manifest's keys that must be equal for a run to go on, each with its sentence, shards.other_NAME.
_IDENTITY = {
    "tokenizer_sha256": "tokenizer",
    "corpus_fingerprint": "corpus",
    "eos_id": "eos",
    "bos_id": "bos",
    "shard_tokens": "size",
}

MAX_SHARDS = 100_000  # of a split; with more, the five digits of their names would no longer sort in order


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


def _shard_name(part: str, number: int) -> str:
    return f"{part}-{number:05d}.bin"


def _read_manifest(folder: Path, force: bool) -> ShardManifest | None:
    """None if the folder has no manifest of shards. With `force`, a damaged one counts as none."""
    if "shards" not in folder_outputs(folder):
        return None
    from mmkit.store.json_files import read_json  # pydantic is slow to import, and a first run needs none

    try:
        return read_json(folder / FILE, ShardManifest, versions=[FORMAT_VERSION])
    except InputError:
        if force:
            return None
        raise


def _whole_shards(folder: Path, part: str, shards: list[Shard]) -> list[Shard]:
    """The shards before the first one that is missing or damaged."""
    for number, shard in enumerate(shards):
        if not (path := folder / _shard_name(part, number)).is_file() or sha256_of(path) != shard.sha256:
            return shards[:number]
    return shards


@dataclass(frozen=True)
class ShardOptions:
    shard_tokens: int = option(  # 200 MB as uint16
        100_000_000, "The tokens in each shard. Default: 100M.", metavar="N", parse=parse_tokens
    )
    eos: str | None = option(
        None, "The token after each record. Default: the tokenizer's eos.", metavar="TOKEN"
    )
    bos: bool = option(False, "Put the tokenizer's bos before each record, as MiniMind's training does.")
    bos_token: str | None = option(None, "Put this token before each record.", metavar="TOKEN")

    def __post_init__(self) -> None:
        if self.shard_tokens < 1:
            raise InputError("shards.bad_size", given=self.shard_tokens)


@dataclass(frozen=True)
class Shards:
    folder: Path
    manifest: ShardManifest
    findings: Findings


def write_shards(
    tokenizer: Tokenizer,
    out: str | os.PathLike[str],
    corpus: Corpus,
    options: ShardOptions = ShardOptions(),
    *,
    force: bool = False,
    progress: Progress = silent,
) -> Shards:
    """Writes train-00000.bin and val-00000.bin onward, and manifest.json. `force` replaces other shards."""
    folder = user_path(out)
    cut = corpus if corpus.is_built_in else replace(corpus, record=corpus.record or DOCUMENTS)
    manifest, findings = _planned(tokenizer, cut, options), []
    with explained(folder), _alone_in(folder):
        output = guard_folder(folder, "shards", _shard_files(folder), inputs=[corpus, tokenizer], force=force)
        earlier = _read_manifest(folder, force)
        # A manifest without `record` is of a run that read plain text by lines, and it must go on in that way.
        if earlier and not earlier.record and cut != corpus and not force:
            cut, manifest = corpus, _planned(tokenizer, corpus, options)
            if any(".txt" in file.suffixes for part in corpus.parts for file in corpus.files(part)):
                findings.append(msg("shards.kept_by_lines"))
        difference = earlier and _difference(earlier, manifest)
        # The release that wrote such a manifest read some files differently, under the same fingerprint.
        if earlier and not (difference or earlier.record or corpus.is_built_in):
            difference = (
                None if _reads_alike(earlier, tokenizer, cut, options, folder, progress) else "reading"
            )
        if earlier and not difference:
            manifest = _resumed(folder, earlier, manifest)
        elif earlier and not force:
            raise InputError("shards.other_work", path=folder, what=msg(f"shards.other_{difference}"))
        with scratch_folder(folder) as scratch:
            _write(tokenizer, cut, manifest, output, scratch, progress)
    findings += output.findings
    findings += [msg("shards.mix_not_applied")] * bool(corpus.mix)
    findings += [
        msg("shards.empty_split", part=part) for part in corpus.parts if not manifest.splits[part].records
    ]
    return Shards(folder, manifest, tuple(findings))


def _shard_files(folder: Path) -> list[str]:
    return [path.name for part in PARTS for path in sorted(folder.glob(f"{part}-{'[0-9]' * 5}.bin"))]


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Two runs would mix their shards. A run can take hours, so the second is refused rather than kept waiting."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    try:
        with FileLock(Path(tempfile.gettempdir(), f"mmkit-shards-{name}.lock"), timeout=0):
            yield
    except Timeout as error:
        raise InputError("shards.busy", path=folder) from error


def _planned(tokenizer: Tokenizer, corpus: Corpus, options: ShardOptions) -> ShardManifest:
    """The manifest of this work before any shard is written."""
    vocab = tokenizer.backend.get_vocab()
    eos, vocab_size = _frame_token(tokenizer, "eos", options.eos, "--eos"), max(vocab.values()) + 1
    has_bos = options.bos or options.bos_token is not None
    bos = _frame_token(tokenizer, "bos", options.bos_token, "--bos-token") if has_bos else None
    return ShardManifest(
        format_version=FORMAT_VERSION,
        dtype="uint16" if vocab_size <= 2**16 else "uint32",
        byte_order="little",
        vocab_size=vocab_size,
        eos_token=eos,
        eos_id=vocab[eos],
        shard_tokens=options.shard_tokens,
        tokenizer=without_path(tokenizer.name),
        tokenizer_sha256=tokenizer.sha256,
        corpus=without_path(corpus.name),
        corpus_fingerprint="".join(map(corpus.fingerprint, corpus.parts)),
        bos_token=bos,
        bos_id=None if bos is None else vocab[bos],
        record=corpus.record,
    )


def _frame_token(tokenizer: Tokenizer, role: str, given: str | None, flag: str) -> str:
    """The token that starts or ends each record: the one given, or else the tokenizer's own for this role."""
    token = tokenizer.role(role) if given is None else given
    if token is None or tokenizer.backend.token_to_id(token) is None:
        added = [each.content for each in tokenizer.backend.get_added_tokens_decoder().values()]
        hint = msg("shards.candidates", tokens=", ".join(added[:_SUGGESTED_TOKENS])) if added else ""
        key = "shards.no_token" if token is None else "shards.unknown_token"
        raise InputError(key, name=tokenizer.name, token=token, role=role, flag=flag, hint=hint)
    return token


def _difference(earlier: ShardManifest, wanted: ShardManifest) -> str | None:
    """The first thing that makes the earlier shards other work than the wanted ones."""
    return next(
        (name for key, name in _IDENTITY.items() if getattr(earlier, key) != getattr(wanted, key)), None
    )


def _reads_alike(
    earlier: ShardManifest,
    tokenizer: Tokenizer,
    corpus: Corpus,
    options: ShardOptions,
    folder: Path,
    progress: Progress,
) -> bool:
    """Whether the corpus still gives the earlier shards. They are encoded again, and only their checksums are kept."""
    again = _planned(tokenizer, corpus, options)
    with (
        scratch_folder(folder) as scratch,
        closing(_encoded(tokenizer, corpus, again, scratch, progress)) as work,
    ):
        for finished in work:
            for path in finished:
                path.unlink()
            if any(
                old != new
                for p in PARTS
                for old, new in zip(earlier.shards(p), again.shards(p), strict=False)
            ):
                return False
            if not earlier.complete and all(len(again.shards(p)) >= len(earlier.shards(p)) for p in PARTS):
                return True
    return all(again.shards(part) == earlier.shards(part) for part in PARTS)


def _resumed(folder: Path, earlier: ShardManifest, wanted: ShardManifest) -> ShardManifest:
    """`wanted`, with the whole shards that an earlier run of the same work left."""
    whole = {part: _whole_shards(folder, part, earlier.shards(part)) for part in PARTS}
    if earlier.complete and all(whole[part] == earlier.shards(part) for part in PARTS):
        return replace(wanted, complete=True, splits=wanted.splits | earlier.splits)
    for part, shards in whole.items():
        full = [shard for shard in shards if shard.tokens == wanted.shard_tokens]
        records = full[-1].next_record if full else 0
        wanted.splits[part] = ShardedPart(records, len(full) * wanted.shard_tokens, full)
    return wanted


def _write(
    tokenizer: Tokenizer,
    corpus: Corpus,
    manifest: ShardManifest,
    output: FolderOutput,
    scratch: Path,
    progress: Progress,
) -> None:
    folder, earlier = output.path, _read_manifest(output.path, output.force)
    kept = {shard.file for part in PARTS for shard in manifest.shards(part)}
    replaced = [name for name in _shard_files(folder) if name not in kept]
    for finished in () if manifest.complete else _encoded(tokenizer, corpus, manifest, scratch, progress):
        # The steps are in this order so that, wherever the run is killed, the manifest lists every shard in
        # the folder, and says "complete" only when all of them are there.
        if replaced:
            if earlier:
                replace(earlier, complete=False).save(folder)
            output.remove(replaced)
            replaced = []
        manifest.save(folder)
        for path in finished:
            output.put(path)
    manifest.complete = True
    if manifest != _read_manifest(folder, output.force):
        manifest.save(folder)


def _encoded(
    tokenizer: Tokenizer, corpus: Corpus, manifest: ShardManifest, scratch: Path, progress: Progress
) -> Generator[list[Path], None, None]:
    """Writes the shards that `manifest` lacks into `scratch` and adds them to it. Yields them as they are finished."""
    writers = {part: _ShardWriter(manifest, part, scratch) for part in map(str, PARTS)}
    encoders, stage = Encoders([tokenizer]), msg("shards.encoding")
    # Each file is read once, so records that are held out go to their split in the same pass.
    passes: Sequence[Part] = ["all"] if corpus.holds_out else corpus.parts
    for read in passes:
        written = {part: manifest.splits[part].records for part in PARTS if read in (part, "all")}
        whole = replace(corpus, fraction=1.0) if corpus.holds_out else corpus
        text = CorpusPass(whole, read, lambda step: progress(replace(step, stage=stage)), by_source=False)
        for part, ids in text.map(_encoding(encoders, partial(_by_split, corpus, read), written)):
            if finished := writers[part].write(ids):
                yield finished
    yield [path for writer in writers.values() for path in writer.close()]


def _encoding(
    encoders: Encoders, by_split: Callable[[Iterable[Batch]], Iterator[Batch]], written: dict[Any, int]
) -> PieceWork[Batch, tuple[str, Rows], Any]:
    """The records of each split that are `written` already are read in this process, and not encoded again."""

    def unwritten(batches: Iterable[Batch]) -> Iterator[Batch]:
        for texts, part in by_split(batches):
            skipped, written[part] = written[part], max(written[part] - len(texts), 0)
            yield Batch(texts[skipped:] if skipped else texts, part)

    return PieceWork(
        here=lambda batches: _ids(encoders, unwritten(batches)),
        there=partial(_ids_of_piece, encoders, by_split),
        back=iter,
        max_workers=encoders.max_workers,
        can_send=lambda: not any(written.values()),
    )


def _by_split(corpus: Corpus, read: Part, batches: Iterable[Batch]) -> Iterator[Batch]:
    """Runs of records in the files' order, each with its split as its source."""
    for texts, _ in batches:
        if read == "all":
            held_out = is_held_out(texts, corpus.holdout)
            yield Batch(corpus.select("all", Texts.of(texts).keeping((~held_out).tolist())), "train")
            yield Batch(Texts.of(texts).keeping(held_out.tolist()), "val")
        else:
            yield Batch(texts, read)


def _ids(encoders: Encoders, batches: Iterable[Batch]) -> Iterator[tuple[str, Rows]]:
    for chunk, (ids,) in encoders.map(lambda _, __, ids: ids, batches):
        yield from ((part, ids.part(start, end)) for part, start, end in chunk.runs)


def _ids_of_piece(
    encoders: Encoders, by_split: Callable[[Iterable[Batch]], Iterator[Batch]], batches: Iterable[Batch]
) -> list[tuple[str, Rows]]:
    return list(_ids(encoders, by_split(batches)))


class _ShardWriter:
    """Writes one split's next shards into `scratch`, after those that the manifest lists, and adds them to it."""

    def __init__(self, manifest: ShardManifest, part: str, scratch: Path) -> None:
        self._manifest, self._part, self._scratch = manifest, part, scratch
        self._split = manifest.splits[part]
        self._to_skip = self._split.shards[-1].next_offset if self._split.shards else 0
        self._digest, self._tokens = hashlib.sha256(), 0  # of the shard that is being written

    @property
    def _path(self) -> Path:
        return self._scratch / _shard_name(self._part, len(self._split.shards))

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
