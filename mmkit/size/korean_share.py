"""What the share of Korean in a vocabulary's training text does to Korean, and to the other languages."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import by_language
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.languages.parallel_text import ENGLISH, usual_text
from mmkit.measure.curve import tokens_by_size
from mmkit.progress import Progress, Step, silent
from mmkit.store.workspace import Workspace
from mmkit.training.train import train

SHARES = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
_TRAINING_BYTES, _HELD_OUT_BYTES = 4_000_000, 400_000  # of each source, so that six trainings stay quick


@dataclass(frozen=True)
class ShareStudy:
    """Held-out chars/token, by the index of the share in `shares` and then of the size in `sizes`."""

    shares: list[float]
    sizes: list[int]
    korean: list[list[float]]
    other: list[list[float]]
    korean_chars: int  # of training text
    other_chars: int
    lent_english: str | None  # the parallel text that stood in where the corpus has only Korean
    own_share: float | None  # the Korean share of the corpus as it is, if it has another language


def share_study(
    corpus: Corpus, sizes: list[int], workspace: Workspace, progress: Progress = silent
) -> ShareStudy:
    """Train the plain BPE once for each share, with the two languages weighted to that share."""
    training = by_language(corpus, "train", _TRAINING_BYTES, progress)
    held_out = by_language(corpus, "val", _HELD_OUT_BYTES, progress)
    if not training.korean or not held_out.korean:
        raise InputError("size.no_korean")
    lent = usual_text(download=False)
    english = lent.sentences[ENGLISH]
    cut = len(english) * 4 // 5  # not at random, which would put sentences of one article on both sides
    other_training, other_held_out = training.other or english[:cut], held_out.other or english[cut:]
    korean: list[list[float]] = []
    other: list[list[float]] = []
    with TemporaryDirectory() as folder:
        paths = (
            _written(Path(folder, "ko.jsonl"), training.korean),
            _written(Path(folder, "other.jsonl"), other_training),
        )
        for done, share in enumerate(SHARES):
            progress(Step(msg("size.trying_share", share=share), done, len(SHARES)))
            mix = tuple((path, part) for path, part in zip(paths, (share, 1 - share), strict=True) if part)
            tokenizer = train(max(sizes), Corpus("shares", field="text", mix=mix), workspace=workspace)
            for rates, texts in ((korean, held_out.korean), (other, other_held_out)):
                by_size = _chars(texts) / tokens_by_size(tokenizer, texts)
                rates.append([float(by_size[min(size, tokenizer.vocab_size)]) for size in sizes])
    return ShareStudy(
        list(SHARES),
        sizes,
        korean,
        other,
        _chars(training.korean),
        _chars(other_training),
        None if training.other and held_out.other else lent.name,
        1 - training.other_share if training.other else None,
    )


def _chars(texts: Sequence[str]) -> int:
    return sum(map(len, texts))


def _written(path: Path, texts: Sequence[str]) -> str:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
    return str(path)
