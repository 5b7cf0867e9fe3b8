"""Runs a tokenizer through the ways in which Korean text is known to get damaged, and looks for personal data."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from operator import eq

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.damage import (
    JAMO,
    Damage,
    Differs,
    beyond_spacing,
    cause,
    damaged,
    normalised,
    round_trips,
)
from mmkit.measure.hangul import ALL_SYLLABLES
from mmkit.measure.personal_tokens import personal_tokens
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.classes import as_qwen, qwen_pattern
from mmkit.tokenizer.formats.patterns import TELLING_TEXTS
from mmkit.tokenizer.pieces import pieces, readable

_LETTERS = [chr(code) for code in range(ord("ㄱ"), ord("ㅣ") + 1)]
_HANJA = bytes(b for row in range(0xCA, 0xFE) for cell in range(0xA1, 0xFF) for b in (row, cell)).decode(
    "cp949"
)
# Between them, these characters hold each of the 243 bytes that UTF-8 can have.
_EVERY_BYTE = [
    chr(code) for code in (*range(0xC0), *range(0xC0, 0x801, 0x40), *range(0x1000, 0x10001, 0x1000))
] + [chr(plane << 18) for plane in range(1, 5)]
_SHOWN_TOKENS = 8
_TEMPLATE_MARKER = re.compile(r"<\|\w+\|>")


@dataclass(frozen=True)
class Diagnosis:
    """The result of one check."""

    check: str
    ok: bool
    before: str  # the first damaged example or, if all is well, a sound one
    after: str
    cause: Message | None = None
    failed: int = 0  # how many of the `tried` characters or tokens failed
    tried: int = 0

    @property
    def example(self) -> str:
        return str(Damage(self.before, self.after)) if self.before and not self.lists_tokens else self.before

    @property
    def lists_tokens(self) -> bool:
        """Whether the example is a list of tokens, and no text before and after."""
        return self.check == "personal_data"

    @property
    def title(self) -> Message:
        return msg(f"doctor.title_{self.check}" if self.ok else f"doctor.problem_{self.check}")

    @property
    def explanation(self) -> list[Message]:
        sentences = [self.cause] if self.cause else []
        if self.failed and not self.lists_tokens:
            sentences.append(msg("doctor.failed_of", failed=self.failed, tried=self.tried))
        return sentences

    @property
    def advice(self) -> Message:
        return msg(f"doctor.advice_{self.check}")


def _lost(before: str, after: str) -> bool:
    """Whether the text changed in more than its spacing and loose jamo, which have checks of their own."""
    return beyond_spacing(before, unicodedata.normalize("NFC", after) if JAMO.search(after) else after)


def _gone(before: str, after: str) -> bool:
    """Whether characters vanished. Changes of case or to a compatibility form have checks of their own."""
    return beyond_spacing(*(unicodedata.normalize("NFKC", text).casefold() for text in (before, after)))


def _taken_apart(before: str, after: str) -> bool:
    return bool(JAMO.search(after))


def _respaced(before: str, after: str) -> bool:
    return re.findall(r"\s+", before) != re.findall(r"\s+", after)


def _texts(
    examples: Sequence[str], each: Sequence[str], differs: Differs, check: str, tokenizer: Tokenizer
) -> Diagnosis:
    failed = damaged(tokenizer, list(each), differs)
    if found := damaged(tokenizer, examples, differs) or failed:
        before, after = found[0].before, found[0].after
        why = cause(tokenizer, before, differs)
        return Diagnosis(check, False, before, after, why, len(failed), len(each))
    return Diagnosis(check, True, examples[0], round_trips(tokenizer, examples)[0], tried=len(each))


def _round_trip(
    *examples: str, each: Sequence[str] = (), differs: Differs = _lost
) -> Callable[[str, Tokenizer], Diagnosis]:
    """A check that encodes and decodes these examples, and then every character of `each` by itself."""
    return partial(_texts, examples, each, differs)


def _jamo(check: str, tokenizer: Tokenizer) -> Diagnosis:
    text = "한글"
    after = round_trips(tokenizer, [text])[0]
    ok = not _taken_apart(text, after + normalised(tokenizer, text))  # the jamo may go on to become [UNK]
    return Diagnosis(check, ok, text, after, None if ok else cause(tokenizer, text, _taken_apart))


def _declared(tokenizer: Tokenizer) -> Iterator[object]:
    """Every token that the configuration, tokenizer.json or the chat template treats as special."""
    for key, value in tokenizer.config.items():
        if key.endswith("_token"):
            yield value
        elif key.endswith("_special_tokens") or key == "added_tokens_decoder":
            yield from value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    yield from (
        token.content for token in tokenizer.backend.get_added_tokens_decoder().values() if token.special
    )
    yield from _TEMPLATE_MARKER.findall(str(tokenizer.config.get("chat_template", "")))


def _special_tokens(check: str, tokenizer: Tokenizer) -> Diagnosis:
    contents = (token.get("content") if isinstance(token, dict) else token for token in _declared(tokenizer))
    declared = list(dict.fromkeys(token for token in contents if token and isinstance(token, str)))
    split = []
    for token in declared:
        try:
            ids = tokenizer.encode(token)
        except InputError:
            ids = []
        if ids != [tokenizer.backend.token_to_id(token)]:
            split.append(Damage(token, " ".join(tokenizer.decode([id_]) for id_ in ids)))
    return listed_diagnosis(check, declared, split, msg("doctor.cause_not_added"))


def _added_tokens(check: str, tokenizer: Tokenizer) -> Diagnosis:
    added = sorted(tokenizer.backend.get_added_tokens_decoder().items())
    decoded = [Damage(token.content, tokenizer.decode([id_])) for id_, token in added]
    wrong = [pair for pair in decoded if beyond_spacing(pair.before, pair.after)]
    return listed_diagnosis(check, [pair.before for pair in decoded], wrong, msg("doctor.cause_decoder"))


def _personal_data(check: str, tokenizer: Tokenizer) -> Diagnosis:
    found = personal_tokens(tokenizer)
    shown = " | ".join(token[:40] for token in found[:_SHOWN_TOKENS])
    why = msg("doctor.cause_personal_data", count=len(found)) if found else None
    return Diagnosis(check, not found, shown, shown, why, len(found), tokenizer.vocab_size)


def _model_class(check: str, tokenizer: Tokenizer) -> Iterator[Diagnosis]:
    if (pattern := qwen_pattern(tokenizer)) is None:
        return
    texts = [*TELLING_TEXTS, *Corpus().texts("val")]
    both = zip(tokenizer.encode_batch(texts), as_qwen(tokenizer, pattern).encode_batch(texts), strict=True)
    other = [difference(tokenizer, ours, theirs) for ours, theirs in both if ours != theirs]
    yield listed_diagnosis(check, texts, other, msg("doctor.cause_model_class"))


def difference(tokenizer: Tokenizer, before: Sequence[int], after: Sequence[int]) -> Damage:
    """A few tokens of two splits, from just before the place where they first differ."""
    same = sum(takewhile(bool, map(eq, before, after)))
    shown, table = slice(max(same - 1, 0), same + 8), pieces(tokenizer)
    return Damage(*(" | ".join(readable(table[id_]) for id_ in ids[shown]) for ids in (before, after)))


def listed_diagnosis(
    check: str, tokens: Sequence[str], failures: Sequence[Damage], why: Message
) -> Diagnosis:
    if failures:
        return Diagnosis(check, False, failures[0].before, failures[0].after, why, len(failures), len(tokens))
    sound = tokens[0] if tokens else ""
    return Diagnosis(check, True, sound, sound, tried=len(tokens))


# A check's name is part of `mm doctor --json`; its sentences are title_NAME, problem_NAME and advice_NAME.
CHECKS: dict[str, Callable[[str, Tokenizer], Diagnosis]] = {
    "jamo": _jamo,
    "compatibility": _round_trip("ㅋㅋㅠㅠ", "㈜한빛", "① 84㎡…", "ａｂｃ", each=_LETTERS),
    "rare_syllables": _round_trip("똠얌꿍을 먹었다", "뷁 쌰 햏", each=ALL_SYLLABLES),
    "hanja": _round_trip("大韓民國 憲法", "\uf9e1舜臣", each=_HANJA),
    "decomposed": _round_trip(unicodedata.normalize("NFD", "한국"), differs=beyond_spacing),
    "case": _round_trip("Seoul Café", "KTX iPhone"),
    "any_character": _round_trip("좋아요 👍🏽", "สวัสดี", "a▁b", "<0x41>", each=_EVERY_BYTE, differs=_gone),
    "whitespace": _round_trip(
        "1  2\n\t3",  # first, since digits come back from any tokenizer and leave the spacing in plain view
        *("하나  둘\n\t셋", " 앞뒤 ", "3.14, 네 ?", "가\r\n나", "가\u3000나\xa0다", "가 나"),
        differs=_respaced,
    ),
    "special_tokens": _special_tokens,
    "added_tokens": _added_tokens,
    "personal_data": _personal_data,
}


def doctor(tokenizer: Tokenizer) -> list[Diagnosis]:
    """One diagnosis for each of `CHECKS`, and one more if transformers would load it with Qwen's class."""
    return [
        *(run(check, tokenizer) for check, run in CHECKS.items()),
        *_model_class("model_class", tokenizer),
    ]


def verdict(name: str, diagnoses: Sequence[Diagnosis]) -> Message:
    failed = sum(not diagnosis.ok for diagnosis in diagnoses)
    return msg(
        "doctor.unsound" if failed else "doctor.sound", name=name, failed=failed, checks=len(diagnoses)
    )
