"""An export's manifest.json: what went in, what came out, and with which libraries.

An export is handed on, so its manifest names none of the user's files. It has one checksum for the whole
corpus instead, and this machine keeps the paths under that checksum for `mm check`.
"""

import hashlib
import json
import platform
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mmkit import __version__
from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.run import current_run
from mmkit.errors import explained
from mmkit.lab.steps import BORROWED_FILES, SWEEP_SIZES, VOCAB_SIZE, Lab, lab_findings
from mmkit.store.atomic import sha256_of
from mmkit.store.cache import CacheEntry, lasting_entry
from mmkit.store.json_files import parse_json
from mmkit.store.paths import user_path
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS
from mmkit.tokenizer.load import is_minimind
from mmkit.tokenizer.saved import MINIMIND

FORMAT = "korean-tokenizer-lab export"
FORMAT_VERSION = 2  # version 1 has the path and checksum of each corpus file, and no `inputs.corpus`
MANIFEST = "manifest.json"
_LIBRARIES = ("tokenizers", "numpy", "numba", "plotly")
_LEFT_OUT = "(not recorded)"  # stands for a path


@dataclass(frozen=True)
class Borrowed:
    name: str
    sha256: str
    stand_in: bool = False


@dataclass(frozen=True)
class ManifestInputs:
    borrowed: Borrowed
    corpus: str | None = None  # the `corpus_checksum` of the user's own files
    train: dict[str, str] = field(default_factory=dict)  # SHA-256 by file, for a built-in corpus
    val: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ManifestSettings:
    corpus: Corpus


@dataclass(frozen=True)
class ExportManifest:
    """The parts of the file that are read again. The rest is for people."""

    settings: ManifestSettings
    inputs: ManifestInputs
    outputs: dict[str, str]  # SHA-256 by file
    left_out: tuple[str, ...] = ()


def build_manifest(lab: Lab, workspace: Workspace) -> dict[str, Any]:
    """The manifest, to which the output guard adds "outputs". The inputs' paths are noted on this machine."""
    corpus, borrowed = lab.corpus, lab.borrowed
    inputs: dict[str, Any] = {
        part: {file.name: sha256_of(file) for file in files if corpus.is_built_in}
        for part, files in _files(corpus).items()
    }
    if not corpus.is_built_in:
        inputs["corpus"] = corpus_checksum(corpus)
        for part in corpus.parts:  # The checksum must be that of the text from which the results came.
            corpus.check_unchanged(part, current_run().watch)
        for note in _notes(workspace, inputs["corpus"]):
            note.save_value(_with_full_paths(corpus))
    if lab.borrowed_path:
        for note in _notes(workspace, borrowed.sha256):
            note.save_value(lab.borrowed_path)
    name = MINIMIND if is_minimind(borrowed) else borrowed.name
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "settings": {
            "vocab_size": VOCAB_SIZE,
            "actual_vocab_size": lab.ours.vocab_size,
            "sweep_sizes": SWEEP_SIZES,
            "special_tokens": SPECIAL_TOKENS,
            "corpus": asdict(corpus if corpus.is_built_in else _without_paths(corpus, lab.corpus_name)),
        },
        "libraries": {
            "korean-tokenizer-lab": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
        "inputs": {"borrowed": asdict(Borrowed(name, borrowed.sha256, lab.stand_in)), **inputs},
        "left_out": BORROWED_FILES if lab.stand_in else [],
        "notes": list(map(str, lab_findings(lab))),
    }


def parse_manifest(content: bytes, name: str | Path) -> ExportManifest | None:
    """None for a file of that name which some other program wrote."""
    if json.dumps(FORMAT) not in content.decode(json.detect_encoding(content), "replace"):
        return None
    return parse_json(content, ExportManifest, name, versions=(1, FORMAT_VERSION))


def corpus_checksum(corpus: Corpus) -> str:
    """One SHA-256 for the content of all files, whatever their names.

    A checksum for each file would let anyone test for a record, where each record is a file of its own.
    """
    with explained():
        content = [sorted(map(sha256_of, files)) for files in _files(corpus).values()]
    return hashlib.sha256(json.dumps([content, list(corpus.shares.values())]).encode()).hexdigest()


def noted_corpus(workspace: Workspace, checksum: str) -> Corpus | None:
    """The corpus with this checksum, if it was exported on this machine. Its files may have changed since."""
    return next(filter(None, (note.load_value(Corpus) for note in _notes(workspace, checksum))), None)


def noted_tokenizer_path(workspace: Workspace, sha256: str) -> str | None:
    return next(filter(None, (note.load_value(str) for note in _notes(workspace, sha256))), None)


def _notes(workspace: Workspace, checksum: str) -> list[CacheEntry]:
    """The cache's note is found from any working directory, and the workspace's outlives the cache.

    The cache's comes first, because the latest export of these files wrote it, from whichever workspace.
    """
    return [lasting_entry(root / "export-inputs", checksum) for root in (workspace.cache, workspace.root)]


def _files(corpus: Corpus) -> dict[Part, list[Path]]:
    has_val_files = corpus.is_built_in or corpus.val
    return {"train": corpus.files("train"), "val": corpus.files("val") if has_val_files else []}


def _with_full_paths(corpus: Corpus) -> Corpus:
    """Each file by its own path, so that a file which is added to the folder later changes nothing."""
    train, val = (tuple(str(file.absolute()) for file in files) for files in _files(corpus).values())
    mix = tuple((str(user_path(path).absolute()), share) for path, share in corpus.mix)
    return replace(corpus, train=() if mix else train, val=val, mix=mix)


def _without_paths(corpus: Corpus, name: str) -> Corpus:
    mix = tuple((f"{_LEFT_OUT} {number}", share) for number, (_, share) in enumerate(corpus.mix, 1))
    train, val = () if mix else (_LEFT_OUT,), (_LEFT_OUT,) if corpus.val else ()
    return replace(corpus, name=name, train=train, val=val, mix=mix)
