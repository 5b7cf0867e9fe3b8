"""Finds the tokens of a vocabulary that hold a personal identifier, or a piece of one.

Most pre-tokenizers cut 010-5531-9042 into three words, so a vocabulary rarely holds all of it. But the pieces
stand out. From ordinary text a vocabulary learns short numbers, years and round amounts long before a number
such as 5531, and it has little use for 010. Where a pattern cuts finer, the pieces of one identifier are equally
frequent, and so stand side by side in the vocabulary. Names look like any other word.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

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
_SIDE_BY_SIDE_IDS = 32  # about as many merges as one signature takes
# Three digits that are round, or a year's start or end: 2018 is cut as 201 and 8, or as 2 and 018.
_ORDINARY_GROUP = re.compile(r"\d00|(?:19|20)\d|(?:0[0-2]|9[5-9])\d")
_MAIL_HOST = re.compile(rb"@[a-z]{3,}")
_MAIL_ENDINGS = (b".com", b".net", b".org", b".kr", b".co")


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
    found |= _digit_groups(numbers, tokenizer.vocab_size) | _mail_hosts(texts, table.in_id_order)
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


def _digit_groups(numbers: Mapping[str, int], vocab_size: int) -> set[int]:
    """Three arbitrary groups of three digits side by side and early, as "482", "913" and "572" of an account."""
    if any(len(number) > 3 for number in numbers):
        return set()
    short_ids = [id_ for number, id_ in numbers.items() if len(number) == 2]
    end = min([vocab_size // 2, *short_ids[_FEW_SHORT_NUMBERS // 2 :]])
    groups = [n for n in numbers if len(n) == 3 and (n == _MOBILE_PREFIX or not _ORDINARY_GROUP.fullmatch(n))]
    if "101 102 103" in " ".join(groups):  # The vocabulary is sorted, and not in the order of frequency.
        return set()
    ids = [numbers[group] for group in groups if numbers[group] < end]
    runs = (ids[at : at + 3] for at in range(len(ids) - 2))
    return {id_ for run in runs if run[-1] - run[0] <= _SIDE_BY_SIDE_IDS for id_ in run}


def _mail_hosts(ids: Iterable[int], in_id_order: Sequence[bytes]) -> set[int]:
    """A host such as "@naver" beside ".com". Ordinary text has far more of the ending than of any one host."""
    return {
        id_
        for id_ in ids
        if _MAIL_HOST.fullmatch(in_id_order[id_])
        and any(each in _MAIL_ENDINGS for each in in_id_order[max(id_ - _SIDE_BY_SIDE_IDS, 0) : id_])
    }


def _inner_spans(length: int) -> list[tuple[int, int]]:
    return [(start, start + size) for size in range(4, length) for start in range(length - size + 1)]


def _are_most(chosen: list[str], numbers: list[str], digits: int) -> bool:
    return 2 * len(chosen) > sum(len(number) == digits for number in numbers)
