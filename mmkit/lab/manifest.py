"""An export's manifest.json: what went in, what came out, and with which libraries."""

import json
import platform
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mmkit import __version__
from mmkit.corpus.corpus import Corpus
from mmkit.lab.steps import BORROWED_FILES, SWEEP_SIZES, VOCAB_SIZE, Lab, lab_warnings
from mmkit.store.atomic import sha256_of
from mmkit.store.json_files import parse_json
from mmkit.store.paths import user_path
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS
from mmkit.tokenizer.load import is_minimind
from mmkit.tokenizer.saved import MINIMIND

FORMAT, FORMAT_VERSION = "korean-tokenizer-lab export", 1
MANIFEST = "manifest.json"
_LIBRARIES = ("tokenizers", "numpy", "numba", "plotly")


@dataclass(frozen=True)
class Borrowed:
    name: str
    sha256: str
    stand_in: bool = False


@dataclass(frozen=True)
class Inputs:
    borrowed: Borrowed
    train: dict[str, str] = field(default_factory=dict)  # SHA-256 by file
    val: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    corpus: Corpus


@dataclass(frozen=True)
class Manifest:
    """The parts of the file that are read again. The rest is for people."""

    settings: Settings
    inputs: Inputs
    outputs: dict[str, str]  # SHA-256 by file
    left_out: tuple[str, ...] = ()


def build_manifest(lab: Lab, outputs: dict[str, str], *, with_paths: bool) -> dict[str, Any]:
    """Without `with_paths`, files are given by name alone, so that a guest learns no path of the server."""
    corpus, borrowed = lab.corpus, lab.borrowed

    def recorded(path: Path) -> str:
        return str(path.resolve()) if with_paths and corpus.train else path.name

    files = {"train": corpus.files("train"), "val": [] if corpus.holds_out else corpus.files("val")}
    settings = asdict(corpus)
    if corpus.train:
        settings |= {part: list(map(recorded, paths)) for part, paths in files.items()}
    if corpus.mix:
        settings |= {"train": [], "mix": [(recorded(user_path(path)), share) for path, share in corpus.mix]}
    ref = str(Path(borrowed.name).resolve()) if with_paths and Path(borrowed.name).exists() else borrowed.name
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "settings": {
            "vocab_size": VOCAB_SIZE,
            "actual_vocab_size": lab.ours.vocab_size,
            "sweep_sizes": SWEEP_SIZES,
            "special_tokens": SPECIAL_TOKENS,
            "corpus": settings,
        },
        "libraries": {
            "korean-tokenizer-lab": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
        "inputs": {
            "borrowed": asdict(
                Borrowed(MINIMIND if is_minimind(borrowed) else ref, borrowed.sha256, lab.stand_in)
            ),
            **{part: {recorded(file): sha256_of(file) for file in paths} for part, paths in files.items()},
        },
        "left_out": BORROWED_FILES if lab.stand_in else [],
        "notes": [str(warning) for warning in lab_warnings(lab)],
        "outputs": outputs,
    }


def parse_manifest(content: bytes, name: str | Path) -> Manifest | None:
    """None for a file of that name which some other program wrote."""
    if json.dumps(FORMAT) not in content.decode(json.detect_encoding(content), "replace"):
        return None
    return parse_json(content, Manifest, name, versions=(FORMAT_VERSION,))


def listed_outputs(folder: Path) -> dict[str, str]:
    """The files of the export in `folder` with their checksums, or nothing for any other folder."""
    path = folder / MANIFEST
    manifest = parse_manifest(path.read_bytes(), path) if path.is_file() else None
    return manifest.outputs if manifest else {}
