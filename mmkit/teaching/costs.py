"""What the same sentences cost in each language: the figures of real models, and those of the borrowed tokenizer.

`python -m benchmarks.real_models` counts the shipped figures again.
"""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mmkit.languages.parallel_text import built_in_pairs
from mmkit.measure.vocabulary import index_of
from mmkit.tokenizer.core import Tokenizer

LANGUAGES = ("en", "ko", "ja", "zh", "ru")
NTREX_SENTENCES = 1997
_SCRIPTS = ("hangul", "hanja", "latin")
# Shipped, so that the lesson can tell of MiniMind while its tokenizer cannot be had. A test counts it again.
MINIMIND_SCRIPTS = {"hangul": 3, "hanja": 3176, "latin": 2399, "other": 822}


@dataclass(frozen=True)
class RealModel:
    """A public tokenizer's tokens for NTREX-128, with each sentence encoded alone and without special tokens."""

    name: str
    vocab_size: int
    tokens: dict[str, int]  # by language
    counted_with: str
    file: str
    sha256: str


@dataclass(frozen=True)
class KoreanCost:
    """Korean's characters, bytes and tokens over those of the same sentences in English."""

    ratios: dict[str, float]
    sentences: int
    on_ntrex: bool


@cache
def _rows() -> dict[str, dict[str, str]]:
    with Path(__file__).with_name("ntrex_tokens.tsv").open(encoding="utf-8", newline="") as table:
        return {row["tokenizer"]: row for row in csv.DictReader(table, delimiter="\t")}


def _counts(name: str) -> dict[str, int]:
    return {code: int(_rows()[name][code]) for code in LANGUAGES}


def real_models() -> list[RealModel]:
    """MiniMind comes first. The table's other two rows, which have no file, count bytes and characters."""
    return [
        RealModel(
            name, int(row["vocab_size"]), _counts(name), row["counted_with"], row["file"], row["sha256"]
        )
        for name, row in _rows().items()
        if row["file"]
    ]


def ntrex_cost(model: RealModel) -> KoreanCost:
    counts = {"chars": _counts("Characters"), "bytes": _counts("UTF-8 bytes"), "tokens": model.tokens}
    return KoreanCost({unit: by["ko"] / by["en"] for unit, by in counts.items()}, NTREX_SENTENCES, True)


def korean_cost(tokenizer: Tokenizer) -> KoreanCost:
    """On NTREX if this tokenizer's counts are shipped, and else on the built-in pairs, which need no download."""
    if model := next((model for model in real_models() if model.sha256 == tokenizer.sha256), None):
        return ntrex_cost(model)
    pairs = built_in_pairs().sentences
    korean, english = (
        {
            "chars": len("".join(texts)),
            "bytes": len("".join(texts).encode()),
            "tokens": tokenizer.count_tokens(texts),
        }
        for texts in (pairs["ko"], pairs["en"])
    )
    return KoreanCost({unit: korean[unit] / english[unit] for unit in korean}, len(pairs["ko"]), False)


def tokens_by_script(tokenizer: Tokenizer) -> dict[str, int]:
    """How many tokens hold a whole character of each script. A token of several scripts counts for the first."""
    index = index_of(tokenizer)
    first = np.argmax([*map(index.has, _SCRIPTS), index.sizes > 0], axis=0)[index.sizes > 0]
    return dict(
        zip((*_SCRIPTS, "other"), np.bincount(first, minlength=len(_SCRIPTS) + 1).tolist(), strict=True)
    )
