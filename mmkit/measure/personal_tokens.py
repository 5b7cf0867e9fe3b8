"""Finds the tokens of a vocabulary that hold a personal identifier, or a piece of one.

Most pre-tokenizers cut 010-5531-9042 into three words, so a vocabulary rarely holds all of it. But the pieces
stand out. From ordinary text a vocabulary learns short numbers, years and round amounts long before a number
such as 5531, and it has little use for 010. Names and the pieces of a mail address look like any other word.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Mapping

from mmkit.corpus.personal import BIRTHDAY, identifiers
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces

_WORTH_READING = re.compile(rb"[0-9@]|\xef\xbc[\x90-\x99\xa0]")  # a digit or an @, also in full width
_NUMBER = re.compile(r"[0-9]+")
# A year, a round or padded number, a short pattern that repeats, or a date.
_ORDINARY = re.compile(rf"(?:1\d|20)\d\d|\d*00|00\d*|(\d\d?)\1+\d?|(?:19|20){BIRTHDAY}")
# Counting, pi and powers of two.
_SEQUENCES = "01234567890 9876543210 31415926535 1024 2048 4096 8192 16384 32767 32768 65535 65536 2147483647"
_MOBILE_PREFIX = "010"
_TELLING_DIGITS = re.compile(rf"(?:0|82)10\d{{8}}|{BIRTHDAY}[1-4]\d{{6}}")
_EARLY_NUMBERS = 10  # 010 comes this early among the longer numbers only if phone numbers were frequent
_FEW_SHORT_NUMBERS = 50  # half of all two-digit numbers


def personal_tokens(tokenizer: Tokenizer) -> list[str]:
    """The text of each such token, in the order of the ids."""
    table, texts = pieces(tokenizer), {}
    for id_, piece in enumerate(table.in_id_order):
        if _WORTH_READING.search(piece) and id_ not in table.added:
            texts[id_] = unicodedata.normalize("NFKC", piece.decode(errors="ignore"))
    numbers: dict[str, int] = {}  # the first id that holds each number
    for id_, text in texts.items():
        for number in _NUMBER.findall(text):
            numbers.setdefault(number, id_)
    found = {numbers[number] for number in _identifier_pieces(numbers)}
    found |= {id_ for id_, text in texts.items() if _holds_identifier(text)}
    found |= {id_ for id_, text in table.added.items() if identifiers(text)}
    texts |= table.added
    return [texts[id_].strip() for id_ in sorted(found)]


def _holds_identifier(text: str) -> bool:
    """Digits alone may be an ISBN or an order number, unless they have the shape of a mobile or resident number."""
    found = (text[start:stop] for start, stop in identifiers(text))
    return any(
        not each.isdigit() or (_TELLING_DIGITS.fullmatch(each) and not _is_ordinary(each)) for each in found
    )


def _is_ordinary(number: str) -> bool:
    return bool(_ORDINARY.fullmatch(number)) or number in _SEQUENCES


def _identifier_pieces(numbers: Mapping[str, int]) -> list[str]:
    """The arbitrary numbers of four or more digits, if something shows that they came from identifiers.

    `numbers` is in the order of the ids, which in a trained vocabulary is about the order of frequency.
    """
    longer = [number for number in numbers if len(number) >= 3]
    arbitrary = [number for number in longer if len(number) >= 4 and not _ORDINARY.fullmatch(number)]
    # BPE reaches a long number through shorter ones, which are no evidence of their own.
    steps = {number[start:stop] for number in longer for start, stop in _inner_spans(min(len(number), 20))}
    whole = [number for number in arbitrary if number not in steps]
    if whole and any(number.startswith(_MOBILE_PREFIX) for number in longer[:_EARLY_NUMBERS]):
        return whole
    whole = [number for number in whole if number not in _SEQUENCES]
    birthdays = [number for number in whole if re.fullmatch(BIRTHDAY, number)]
    serials = [number for number in whole if re.fullmatch(r"[1-4]\d{6}", number)]
    if birthdays and serials and _are_most(birthdays, whole, 6) and _are_most(serials, whole, 7):
        return birthdays + serials  # the two halves of resident numbers
    short_ids = [id_ for number, id_ in numbers.items() if len(number) == 2]
    early = [number for number in whole if bisect_left(short_ids, numbers[number]) < _FEW_SHORT_NUMBERS]
    return early if sum(map(len, early)) > 5 else []  # One short number may be a price or a model name.


def _inner_spans(length: int) -> list[tuple[int, int]]:
    return [(start, start + size) for size in range(4, length) for start in range(length - size + 1)]


def _are_most(chosen: list[str], numbers: list[str], digits: int) -> bool:
    return 2 * len(chosen) > sum(len(number) == digits for number in numbers)
