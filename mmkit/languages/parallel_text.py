"""The same sentences in several languages: NTREX, or the built-in pairs where that cannot be had."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.progress import Progress, silent
from mmkit.store import pinned

ENGLISH, KOREAN = "en", "ko"
NTREX_FILES = pinned.pinned_files("MicrosoftTranslator/NTREX")
_NTREX_LANGUAGES = {"kor": "ko", "eng": "en", "jpn": "ja", "zho-CN": "zh", "rus": "ru"}

Kind = Literal["ntrex", "built_in", "table"]


@dataclass(frozen=True)
class ParallelText:
    name: str
    kind: Kind
    sentences: dict[str, list[str]]  # by language code, aligned by index; always has English
    notes: tuple[Message, ...] = ()  # what was guessed or left out, or why this is not the text asked for


def ntrex(*, download: bool = True, progress: Progress = silent) -> ParallelText:
    """1,997 news sentences in five languages, downloaded on first use."""
    sentences = {}
    for path in pinned.fetch(NTREX_FILES, download=download, progress=progress):
        with explained(path):
            sentences[_NTREX_LANGUAGES[path.suffixes[0][1:]]] = _lines(path)
    return ParallelText("NTREX", "ntrex", sentences)


def built_in_pairs() -> ParallelText:
    """100 model-written sentences in Korean and English."""
    header, *rows = (line.split("\t") for line in _lines(Path(__file__).with_name("pairs.tsv")))
    return ParallelText(
        "built-in", "built_in", {code: [row[i] for row in rows] for i, code in enumerate(header)}
    )


def usual_text(*, download: bool = True, progress: Progress = silent) -> ParallelText:
    """NTREX if it can be had; else the built-in pairs, with a note that says why."""
    try:
        return ntrex(download=download, progress=progress)
    except InputError as error:
        return replace(built_in_pairs(), notes=(msg("parity.fell_back", cause=error.message),))


def _lines(path: Path) -> list[str]:
    # Not splitlines(), which also cuts at separators inside a sentence and would shift one language.
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
