"""A corpus's size curve and the tokenizer behind it, computed once and kept by the corpus's content."""

import io
import json
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from xxhash import xxh3_128_hexdigest

from mmkit import __version__
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.measure.metrics import Measurement, measure
from mmkit.progress import Progress, silent
from mmkit.size.sweep import checked_sizes
from mmkit.size.tradeoff import Point, Series, SizeCurve, size_curve
from mmkit.store import settings
from mmkit.store.atomic import json_bytes, write_bytes
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import folder_files, read_tokenizer, write_folder
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.prefix import truncated
from mmkit.training.train import train

LARGEST_SIZE = 65_536  # twice the usual Korean vocabulary, so that the flattening shows
FORMAT_VERSION = 1  # part of every cache key
KEPT_CORPORA = 12
KEPT_SIZES = 4  # for each corpus
SHIPPED = Path(__file__).with_name(
    "sample-study.zip"
)  # so that the first visit to Size waits for no training
_SAMPLE = Corpus()


@dataclass(frozen=True, eq=False)
class SizeStudy:
    tokenizer: Tokenizer  # the largest; every other size is a prefix of it
    curve: SizeCurve

    def tokenizer_at(self, vocab_size: int, corpus: Corpus) -> Tokenizer:
        """The vocabulary of this size. It records `corpus`'s name, as the same text may be cached under another."""
        small = truncated(self.tokenizer, vocab_size)
        info = {**small.info, "requested_size": vocab_size, "corpus": corpus.name}
        return small.changed(name=f"size-{vocab_size}", info=info)


def cache_folder(corpus: Corpus, workspace: Workspace, largest: int = LARGEST_SIZE) -> Path:
    """Where results for this corpus are kept.

    The usual curves of the built-in corpora are shared by all visitors of a room, and are never removed to make
    room. So nothing that a guest computes can displace the presenter's curve.
    """
    names = [Path(path).name for path in corpus.val or corpus.train]  # they label the sources
    key = ascii((FORMAT_VERSION, __version__, corpus.fingerprint("train"), corpus.fingerprint("val"), names))
    shared = corpus.is_built_in and corpus.fraction == 1 and largest == LARGEST_SIZE
    cache = settings.cache_dir() / "built-in-curves" if shared else workspace.cache / "curves"
    return cache / xxh3_128_hexdigest(key.encode())


def size_study(
    corpus: Corpus = _SAMPLE,
    largest: int = LARGEST_SIZE,
    *,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> SizeStudy:
    """The lab's recipe on the training part, at every size up to `largest` or to where pairs run out."""
    workspace = workspace or Workspace()
    checked_sizes([largest])
    if study := cached_study(corpus, largest, workspace):
        return study
    study = compute_study(corpus, largest, workspace, progress)
    folder = cache_folder(corpus, workspace, largest) / str(largest)
    with suppress(InputError, OSError):  # without a cache, the study is only computed again next time
        _store(folder, study_files(study))
        _keep_newest(folder.parent, KEPT_SIZES)
        _keep_newest(workspace.cache / "curves", KEPT_CORPORA)
    return study


def compute_study(
    corpus: Corpus, largest: int, workspace: Workspace, progress: Progress = silent
) -> SizeStudy:
    tokenizer = train(largest, corpus, part="train", may_drop=False, workspace=workspace, progress=progress)
    return SizeStudy(tokenizer, size_curve(tokenizer, corpus, largest, progress))


def cached_study(corpus: Corpus, largest: int, workspace: Workspace) -> SizeStudy | None:
    """The study if it needs no training: it is in the cache, or it is the one that ships for the sample."""
    folder = cache_folder(corpus, workspace, largest) / str(largest)
    with suppress(InputError, OSError, KeyError, ValueError, EOFError, BadZipFile):  # absent or damaged
        if not folder.exists() and (corpus, largest) == (_SAMPLE, LARGEST_SIZE):
            with ZipFile(SHIPPED) as archive:
                _store(folder, {name: archive.read(name) for name in archive.namelist()})
        return _read_study(folder, tuple(file.stat().st_mtime_ns for file in sorted(folder.iterdir())))
    return None


def reference_point(
    tokenizer: Tokenizer, corpus: Corpus, *, workspace: Workspace | None = None, progress: Progress = silent
) -> Point:
    """A tokenizer on the same held-out text, to stand beside the curve."""
    workspace = workspace or Workspace()
    if point := cached_reference(tokenizer, corpus, workspace):
        return point
    point = measured_point(tokenizer, corpus, progress)
    with suppress(InputError):
        write_bytes(cache_folder(corpus, workspace) / f"{tokenizer.sha256}.json", json_bytes(asdict(point)))
    return point


def cached_reference(tokenizer: Tokenizer, corpus: Corpus, workspace: Workspace) -> Point | None:
    """The point if it can be had at once: from the cache, or by measuring the sample's few kilobytes."""
    if corpus == _SAMPLE:
        return _on_the_sample(tokenizer)
    try:
        stored = json.loads((cache_folder(corpus, workspace) / f"{tokenizer.sha256}.json").read_bytes())
        return Point(**stored | {"name": tokenizer.name})
    except (OSError, ValueError, TypeError):
        return None


@lru_cache(maxsize=8)
def _on_the_sample(tokenizer: Tokenizer) -> Point:
    return measured_point(tokenizer, _SAMPLE)


def measured_point(tokenizer: Tokenizer, corpus: Corpus, progress: Progress = silent) -> Point:
    return point_of(tokenizer, measure(tokenizer, corpus, progress=progress))


def point_of(tokenizer: Tokenizer, found: Measurement) -> Point:
    rates = (found.unknown_rate, found.round_trip_rate, found.training_share)
    return Point(tokenizer.name, tokenizer.vocab_size, found.chars_per_token, *rates)


def prepare_study(
    corpus: Corpus, largest: int, borrowed: str, workspace: Workspace, progress: Progress = silent
) -> Point:
    """The Size page's job. The curve is too large to send back, so the page reads it from the cache."""
    size_study(corpus, largest, workspace=workspace, progress=progress)
    reference = load_tokenizer(borrowed, workspace=workspace)
    return reference_point(reference, corpus, workspace=workspace, progress=progress)


def study_files(study: SizeStudy) -> dict[str, bytes]:
    """The study as a tokenizer's folder, with the curve in two more files."""
    curve, arrays = study.curve, io.BytesIO()
    every = [curve.held_out, curve.training, *curve.sources.values()]
    np.savez_compressed(arrays, tokens=[one.tokens for one in every], rare_tokens=curve.rare_tokens)
    facts = {name: getattr(curve, name) for name in ("smallest", "requested_size", "training_share")}
    facts |= {"chars": [one.chars for one in every], "sources": list(curve.sources)}
    files = {"curve.npz": arrays.getvalue(), "curve.json": json_bytes(facts)}
    return folder_files(study.tokenizer.changed(extra_files=files))


def _store(folder: Path, files: dict[str, bytes]) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # a folder that is already there could not be read
    write_folder(folder, files)


def _keep_newest(parent: Path, count: int) -> None:
    folders = sorted(filter(Path.is_dir, parent.glob("[!.]*")), key=lambda folder: folder.stat().st_mtime)
    for old in folders[:-count]:
        shutil.rmtree(old)


@lru_cache(maxsize=6)  # the stamp changes when the folder is written again, so that it is read again
def _read_study(folder: Path, stamp: object) -> SizeStudy:
    tokenizer = read_tokenizer(folder, f"size-{folder.name}")
    facts = json.loads(tokenizer.extra_files["curve.json"])
    arrays = np.load(io.BytesIO(tokenizer.extra_files["curve.npz"]), allow_pickle=False)
    held_out, training, *sources = map(Series, facts.pop("chars"), arrays["tokens"])
    facts["sources"] = dict(zip(facts["sources"], sources, strict=True))
    curve = SizeCurve(held_out=held_out, training=training, rare_tokens=arrays["rare_tokens"], **facts)
    return SizeStudy(tokenizer.changed(extra_files={}), curve)
