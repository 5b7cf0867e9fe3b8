"""An export's manifest.json: what went in, what came out, and with which libraries."""

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from mmkit import __version__
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.lab.steps import BORROWED_FILES, SWEEP_SIZES, VOCAB_SIZE, Lab, lab_warnings
from mmkit.store.atomic import files_in, sha256_of
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS
from mmkit.tokenizer.load import is_minimind
from mmkit.tokenizer.saved import MINIMIND

FORMAT, FORMAT_VERSION = "korean-tokenizer-lab export", 1
MANIFEST = "manifest.json"
_LIBRARIES = ("tokenizers", "numpy", "numba", "plotly")


def build_manifest(lab: Lab, staged: Path, *, with_paths: bool) -> dict[str, Any]:
    """Without `with_paths`, for a guest, files are named but not placed."""
    corpus, own_files = lab.corpus, with_paths and bool(lab.corpus.train)
    files = {"train": corpus.files("train"), "val": [] if corpus.holds_out else corpus.files("val")}
    names = {
        part: [str(f.resolve()) if own_files else f.name for f in paths] for part, paths in files.items()
    }
    borrowed = lab.borrowed
    ref = str(Path(borrowed.name).resolve()) if with_paths and Path(borrowed.name).exists() else borrowed.name
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "settings": {
            "vocab_size": VOCAB_SIZE,
            "actual_vocab_size": lab.ours.vocab_size,
            "sweep_sizes": SWEEP_SIZES,
            "special_tokens": SPECIAL_TOKENS,
            "corpus": asdict(corpus) | (names if corpus.train else {}),
        },
        "libraries": {
            "korean-tokenizer-lab": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
        "inputs": {
            "borrowed": {
                "name": MINIMIND if is_minimind(borrowed) else ref,
                "sha256": borrowed.sha256,
                "stand_in": lab.stand_in,
            },
            **{
                part: {name: sha256_of(file) for name, file in zip(names[part], files[part], strict=True)}
                for part in files
            },
        },
        "left_out": BORROWED_FILES if lab.stand_in else [],
        "notes": [str(warning) for warning in lab_warnings(lab)],
        "outputs": {name: sha256_of(staged / name) for name in files_in(staged)},
    }


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of an export, or nothing for any other folder."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
        return {}
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        return {}
    if manifest.get("format_version") != FORMAT_VERSION:
        raise InputError("store.newer_format", path=path, version=manifest.get("format_version"))
    try:
        TypeAdapter(dict[str, str]).validate_python(manifest["outputs"])
        TypeAdapter(dict[str, dict[str, str | bool]]).validate_python(manifest["inputs"])
        corpus_of(manifest)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("store.damaged_result", path=path) from error
    return manifest


def corpus_of(manifest: dict[str, Any]) -> Corpus:
    return TypeAdapter(Corpus).validate_python(manifest["settings"]["corpus"])


def changed_files(folder: Path, manifest: dict[str, Any]) -> list[str]:
    """The export's files that are there but no longer have their checksum."""
    outputs = manifest.get("outputs", {})
    present = (name for name in outputs if ".." not in name and not Path(name).is_absolute())
    return [
        name for name in present if (folder / name).is_file() and sha256_of(folder / name) != outputs[name]
    ]
