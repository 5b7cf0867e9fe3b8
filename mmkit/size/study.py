"""A corpus's size curve and the tokenizer behind it, computed once and kept by the corpus's content."""

import io
import json
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile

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
from mmkit.tokenizer.formats.files import read_tokenizer, save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.prefix import truncated
from mmkit.training.train import train

LARGEST_SIZE = 65_536  # twice the usual Korean vocabulary, so that the flattening shows
FORMAT_VERSION = 1  # part of every cache key
KEPT_CORPORA = 12
KEPT_SIZES = 4  # for each corpus
_SAMPLE = Corpus()


@dataclass(frozen=True, eq=False)
class SizeStudy:
    tokenizer: Tokenizer  # the largest; every other size is a prefix of it
    curve: SizeCurve

    def tokenizer_at(self, vocab_size: int, corpus: Corpus) -> Tokenizer:
        """Ready to be saved. `corpus` gives its name, which may be another than when the curve was cached."""
        small = truncated(self.tokenizer, vocab_size)
        info = {**small.info, "requested_size": vocab_size, "corpus": corpus.name}
        return small.changed(name=f"size-{vocab_size}", info=info)


def cache_folder(corpus: Corpus, workspace: Workspace) -> Path:
    names = [Path(path).name for path in corpus.val or corpus.train]  # they label the sources
    key = ascii((FORMAT_VERSION, __version__, corpus.fingerprint("train"), corpus.fingerprint("val"), names))
    # A room's visitors share the curves of public text: one training, and one copy in memory.
    cache = settings.cache_dir() if corpus.is_built_in else workspace.cache
    return cache / "curves" / xxh3_128_hexdigest(key.encode())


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
    tokenizer = train(largest, corpus, part="train", may_drop=False, workspace=workspace, progress=progress)
    curve = size_curve(tokenizer, corpus, largest, progress)
    folder = cache_folder(corpus, workspace) / str(largest)
    with suppress(InputError, OSError):  # an unwritable cache costs time, never the result
        shutil.rmtree(folder, ignore_errors=True)  # if it is there, it is damaged
        save_tokenizer(tokenizer.changed(extra_files=_curve_files(curve)), folder)
        _keep_newest(folder.parent, KEPT_SIZES)
        _keep_newest(folder.parent.parent, KEPT_CORPORA)
    return SizeStudy(tokenizer, curve)


def cached_study(corpus: Corpus, largest: int, workspace: Workspace) -> SizeStudy | None:
    folder = cache_folder(corpus, workspace) / str(largest)
    try:
        return _read_study(folder, tuple(file.stat().st_mtime_ns for file in sorted(folder.iterdir())))
    except (
        InputError,
        OSError,
        KeyError,
        ValueError,
        EOFError,
        BadZipFile,
    ):  # absent or damaged: computed again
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
    try:
        stored = json.loads((cache_folder(corpus, workspace) / f"{tokenizer.sha256}.json").read_bytes())
        return Point(**stored | {"name": tokenizer.name})
    except (OSError, ValueError, TypeError):
        return None


def measured_point(tokenizer: Tokenizer, corpus: Corpus, progress: Progress = silent) -> Point:
    return point_of(tokenizer, measure(tokenizer, corpus, progress=progress))


def point_of(tokenizer: Tokenizer, found: Measurement) -> Point:
    rates = (found.unknown_rate, found.round_trip_rate, found.training_share)
    return Point(tokenizer.name, tokenizer.vocab_size, found.chars_per_token, *rates)


def prepare_study(
    corpus: Corpus, largest: int, borrowed: str, workspace: Workspace, progress: Progress = silent
) -> Point:
    """The Size page's job. The curve is too large for a result, so it travels through the cache."""
    size_study(corpus, largest, workspace=workspace, progress=progress)
    reference = load_tokenizer(borrowed, workspace=workspace)
    return reference_point(reference, corpus, workspace=workspace, progress=progress)


def _keep_newest(parent: Path, count: int) -> None:
    for old in sorted(filter(Path.is_dir, parent.glob("[!.]*")), key=lambda folder: folder.stat().st_mtime)[
        :-count
    ]:
        shutil.rmtree(old)


def _curve_files(curve: SizeCurve) -> dict[str, bytes]:
    every = [curve.held_out, curve.training, *curve.sources.values()]
    arrays = io.BytesIO()
    np.savez_compressed(arrays, tokens=[one.tokens for one in every], rare_tokens=curve.rare_tokens)
    facts = {name: getattr(curve, name) for name in ("smallest", "requested_size", "training_share")}
    facts |= {"chars": [one.chars for one in every], "sources": list(curve.sources)}
    return {"curve.npz": arrays.getvalue(), "curve.json": json_bytes(facts)}


@lru_cache(maxsize=6)  # the stamp makes a rewritten folder a new entry
def _read_study(folder: Path, stamp: object) -> SizeStudy:
    tokenizer = read_tokenizer(folder, f"size-{folder.name}")
    facts = json.loads(tokenizer.extra_files["curve.json"])
    arrays = np.load(io.BytesIO(tokenizer.extra_files["curve.npz"]), allow_pickle=False)
    held_out, training, *sources = map(Series, facts.pop("chars"), arrays["tokens"])
    facts["sources"] = dict(zip(facts["sources"], sources, strict=True))
    curve = SizeCurve(held_out=held_out, training=training, rare_tokens=arrays["rare_tokens"], **facts)
    return SizeStudy(tokenizer.changed(extra_files={}), curve)
