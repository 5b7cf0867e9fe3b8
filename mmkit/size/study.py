"""A corpus's size curve and the tokenizer behind it, computed once and cached by the corpus's content.

`python -m mmkit.size.study` writes the sample's study and its `korean` curve, which ship with the package.
"""

import io
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from mmkit import __version__
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.run import corpus_run
from mmkit.errors import InputError
from mmkit.findings import Findings, joined
from mmkit.i18n import msg
from mmkit.measure.curve import usage
from mmkit.measure.metrics import Measurement, measure
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.progress import Progress, silent
from mmkit.size.sweep import checked_sizes, curve_findings
from mmkit.size.tradeoff import Point, Series, SizeCurve, plotted_sizes, series, size_curve
from mmkit.store import settings
from mmkit.store.atomic import json_bytes
from mmkit.store.cache import CacheEntry, cache_entry, lasting_entry
from mmkit.store.textset import TextSet
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.prefix import ladder, truncated
from mmkit.training.train import TrainOptions, train

LARGEST_SIZE = 65_536  # twice the usual Korean vocabulary, so that the flattening shows
FORMAT_VERSION = 2  # part of every cache key: raise it when the same corpus gives another curve
# The sample's study is shipped, so that the first visit to Size waits for no training.
SHIPPED = Path(__file__).with_name("sample-study.zip")
SHIPPED_KOREAN = Path(__file__).with_name("sample-korean.json")
_SAMPLE = Corpus()

Rates = list[tuple[int, float]]  # sizes, each with its held-out chars/token


@dataclass(frozen=True, eq=False)
class SizeStudy:
    tokenizer: Tokenizer  # the largest; every other size is a prefix of it
    curve: SizeCurve

    def tokenizer_at(self, vocab_size: int, corpus: Corpus) -> Tokenizer:
        """The vocabulary of this size. It records `corpus`'s name, as the same text may be cached under another."""
        small = truncated(self.tokenizer, vocab_size)
        info = {**small.info, "requested_size": vocab_size, "corpus": corpus.name}
        return small.changed(name=f"size-{vocab_size}", info=info)


def curve_entry(corpus: Corpus, workspace: Workspace, *inputs: object, shared: bool = True) -> CacheEntry:
    """The cache entry for a result on this corpus; `inputs` say which result.

    With `shared`, all visitors of a room use the same entry for a built-in corpus, and it is never deleted to
    make space. So nothing that a guest computes can displace the presenter's curve.
    """
    names = [Path(path).name for path in corpus.val or corpus.train]  # they label the sources
    key = (FORMAT_VERSION, corpus.fingerprint("train"), corpus.fingerprint("val"), names, *inputs)
    if shared and corpus.is_built_in and corpus.fraction == 1:
        return lasting_entry(settings.cache_dir() / "built-in-curves", __version__, *key)
    return cache_entry(workspace, "curves", *key)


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
    entry = _study_entry(corpus, largest, workspace)
    study = compute_study(corpus, largest, workspace, progress)
    entry.save(lambda stream: stream.write(study_bytes(study)))
    return study


def compute_study(
    corpus: Corpus, largest: int, workspace: Workspace, progress: Progress = silent
) -> SizeStudy:
    tokenizer = train(largest, corpus, part="train", may_drop=False, workspace=workspace, progress=progress)
    return SizeStudy(tokenizer, size_curve(tokenizer, corpus, largest, progress))


def cached_study(corpus: Corpus, largest: int, workspace: Workspace) -> SizeStudy | None:
    """The study if it needs no training: it is in the cache, or it is the one that ships for the sample."""
    if (corpus, largest) == (_SAMPLE, LARGEST_SIZE):
        return _shipped_study()
    return _study_entry(corpus, largest, workspace).load(lambda stream: _parsed_study(stream.read()))


def korean_rates(corpus: Corpus, largest: int, workspace: Workspace, progress: Progress = silent) -> Rates:
    """The `korean` recipe's curve, to draw beside the lab's. It is empty where that recipe cannot be trained."""
    if (corpus, largest) == (_SAMPLE, LARGEST_SIZE):
        return [(size, rate) for size, rate in json.loads(SHIPPED_KOREAN.read_bytes())]
    entry = curve_entry(corpus, workspace, "korean", largest, shared=largest == LARGEST_SIZE)
    if (rates := entry.load_value(Rates)) is None:
        rates = []
        with suppress(InputError):  # It cannot use count files, and its phrases may not fit in memory.
            rates = compute_korean_rates(corpus, largest, workspace, progress)
            entry.save_value(rates)
    return rates


def compute_korean_rates(
    corpus: Corpus, largest: int, workspace: Workspace, progress: Progress = silent
) -> Rates:
    options = TrainOptions(recipe="korean")
    tokenizer = train(largest, corpus, options, may_drop=False, workspace=workspace, progress=progress)
    rates = series(tokenizer, usage(tokenizer, corpus, "val", progress)).chars_per_token
    sizes = plotted_sizes(ladder(tokenizer).smallest, tokenizer.vocab_size, count=60)
    return [(size, float(rates[size])) for size in sizes]


def reference_point(
    tokenizer: Tokenizer, corpus: Corpus, *, workspace: Workspace | None = None, progress: Progress = silent
) -> Point:
    """Another tokenizer, such as the borrowed one, measured on the curve's held-out text."""
    entry = curve_entry(corpus, workspace or Workspace(), "point", tokenizer.sha256)
    if point := entry.load_value(Point):
        return replace(point, name=tokenizer.name)
    entry.save_value(point := measured_point(tokenizer, corpus, progress))
    return point


def measured_point(tokenizer: Tokenizer, corpus: Corpus, progress: Progress = silent) -> Point:
    return point_of(tokenizer, measure(tokenizer, corpus, progress=progress))


def point_of(tokenizer: Tokenizer, found: Measurement) -> Point:
    rates = (found.unknown_rate, found.round_trip_rate, found.training_share)
    return Point(tokenizer.name, tokenizer.vocab_size, found.chars_per_token, *rates)


@dataclass(frozen=True)
class PreparedStudy:
    reference: Point
    korean: Rates
    findings: Findings


def prepare_study(
    corpus: Corpus, largest: int, borrowed: Tokenizer, workspace: Workspace, progress: Progress = silent
) -> PreparedStudy:
    """The Size page's job. The curve is too large to send back, so the page reads it from the cache."""
    with corpus_run() as read:
        study = size_study(corpus, largest, workspace=workspace, progress=progress)
        reference = reference_point(borrowed, corpus, workspace=workspace, progress=progress)
        korean = korean_rates(corpus, largest, workspace, progress)
        findings = joined(read.findings(), curve_findings(study.tokenizer, study.curve.training_share))
    if (share := reference.training_share) > MAX_OVERLAP:
        findings += (msg("size.reference_overlap", name=reference.name, share=share),)
    return PreparedStudy(reference, korean, findings)


def study_bytes(study: SizeStudy) -> bytes:
    """The study as a zip, which has the same bytes whenever it is written."""
    tokenizer, curve, arrays, content = study.tokenizer, study.curve, io.BytesIO(), io.BytesIO()
    every = [curve.held_out, curve.training, *curve.sources.values()]
    np.savez(arrays, tokens=[one.tokens for one in every], rare_tokens=curve.rare_tokens)
    facts = {name: getattr(curve, name) for name in ("smallest", "requested_size", "training_share")}
    facts |= {"chars": [one.chars for one in every], "sources": list(curve.sources)}
    files = {
        "tokenizer.json": tokenizer.source.encode(),
        "about.json": json_bytes([tokenizer.name, dict(tokenizer.config), dict(tokenizer.info)]),
        "trained_on": (tokenizer.trained_on or TextSet()).to_bytes(),
        "curve.npz": arrays.getvalue(),
        "curve.json": json_bytes(facts),
    }
    with ZipFile(content, "w") as archive:
        for name, file in files.items():
            archive.writestr(ZipInfo(name), file, ZIP_DEFLATED)  # a ZipInfo has a fixed date
    return content.getvalue()


@lru_cache(maxsize=6)  # Every rerun of the Size page asks for the study, and a large tokenizer parses slowly.
def _parsed_study(content: bytes) -> SizeStudy:
    archive = ZipFile(io.BytesIO(content))
    name, config, info = json.loads(archive.read("about.json"))
    trained_on = TextSet.from_bytes(archive.read("trained_on"))
    tokenizer = Tokenizer(name, archive.read("tokenizer.json").decode(), config, info, trained_on)
    facts = json.loads(archive.read("curve.json"))
    arrays = np.load(io.BytesIO(archive.read("curve.npz")), allow_pickle=False)
    held_out, training, *sources = map(Series, facts.pop("chars"), arrays["tokens"])
    facts["sources"] = dict(zip(facts["sources"], sources, strict=True))
    curve = SizeCurve(held_out=held_out, training=training, rare_tokens=arrays["rare_tokens"], **facts)
    return SizeStudy(tokenizer, curve)


@cache
def _shipped_study() -> SizeStudy:
    return _parsed_study(SHIPPED.read_bytes())


def _study_entry(corpus: Corpus, largest: int, workspace: Workspace) -> CacheEntry:
    return curve_entry(corpus, workspace, "study", largest, shared=largest == LARGEST_SIZE)


if __name__ == "__main__":
    SHIPPED.write_bytes(study_bytes(compute_study(_SAMPLE, LARGEST_SIZE, Workspace())))
    SHIPPED_KOREAN.write_bytes(json.dumps(compute_korean_rates(_SAMPLE, LARGEST_SIZE, Workspace())).encode())
