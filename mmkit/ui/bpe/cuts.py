"""BPE beside the two obvious ways to cut text, each with a vocabulary taken from the same training text."""

import re
from dataclasses import dataclass
from typing import Literal

from mmkit.i18n import Language, Message, msg
from mmkit.tokenizer.spans import Mark, Split, from_pieces
from mmkit.training import reference
from mmkit.ui.bpe.walkthrough import Walkthrough

UNKNOWN, UNKNOWN_ID = "[UNK]", 0
Method = Literal["word", "character", "bpe"]
# For each method: the pattern of one token, and what decoding puts between two tokens.
_UNITS: dict[Method, tuple[str, str]] = {"word": (r"\S+", " "), "character": (r"(?s:.)", "")}


@dataclass(frozen=True)
class Cut:
    method: Method
    vocab_size: int
    split: Split
    unknown: int
    decoded: str


def compare_cuts(training: Walkthrough, text: str, language: Language = "en") -> list[Cut]:
    """`text` by word, by character and by BPE. The splits are named in `language`."""
    cuts = [_by_unit(method, training.replay.text, text, language) for method in _UNITS]
    ids = reference.encode(text, training.merges)
    split = from_pieces(msg("bpe.cut_bpe").render(language), ids, training.tokens)
    return [*cuts, Cut("bpe", len(training.tokens), split, 0, reference.decode(ids, training.merges))]


def verdict(cuts: list[Cut]) -> Message:
    word, character, bpe = cuts
    return msg(
        "bpe.verdict_lost" if word.unknown or character.unknown else "bpe.verdict_seen",
        unknown_words=word.unknown,
        words=len(word.split.ids),
        unknown_chars=character.unknown,
        chars=len(character.split.ids),
        tokens=len(bpe.split.ids),
    )


def _by_unit(method: Method, training_text: str, text: str, language: Language) -> Cut:
    unit, between = _UNITS[method]
    tokens = [UNKNOWN, *dict.fromkeys(re.findall(unit, training_text))]
    id_of = {token: id_ for id_, token in enumerate(tokens)}
    ids, char_ends, token_ends, marks = list[int](), list[int](), list[int](), dict[int, Mark]()
    for index, span in enumerate(re.finditer(rf"({unit})|\s+", text)):
        if span[1]:
            ids.append(id_of.get(span[1], UNKNOWN_ID))
            if ids[-1] == UNKNOWN_ID:
                marks[index] = "unknown"
        elif span[0] != between or span.start() == 0 or span.end() == len(text):
            marks[index] = "dropped"
        char_ends.append(span.end())
        token_ends.append(len(ids))
    decoded, pieces = between.join(tokens[id_] for id_ in ids), {id_: tokens[id_].encode() for id_ in ids}
    name = msg(f"bpe.cut_{method}").render(language)
    split = Split(name, text, ids, pieces, char_ends, token_ends, marks, lossless=decoded == text)
    return Cut(method, len(tokens), split, ids.count(UNKNOWN_ID), decoded)
