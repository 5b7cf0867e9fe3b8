"""The text that learning may see: a corpus without its personal identifiers and the words near them.

An identifier is a phone, account, card or resident registration number, or a mail address. A name is not
recognised as such: it is taken out only because it usually stands near one of those.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.mapping import CorpusPass, PieceWork, Result
from mmkit.corpus.sources import Batch
from mmkit.errors import InputError
from mmkit.findings import Findings
from mmkit.i18n import msg
from mmkit.progress import Progress, silent
from mmkit.store.texts import Texts
from mmkit.store.textset import TextSet, TextSetBuilder

Span = tuple[int, int]

NEAR_WORDS = 8  # on each side; enough for "선우가람 고객님의 환불 계좌를 확인해 보니 국민은행 110-…"
_WORD_CHARS = 24  # text without spaces counts as one word for every so many characters
_NEAR = re.compile(rf"(?:[^\w\r\n]{{0,{_WORD_CHARS}}}+\w\S{{0,{_WORD_CHARS - 1}}}+){{0,{NEAR_WORDS}}}")
_NEAR_CHARS = 2 * _WORD_CHARS * NEAR_WORDS
_MIN_DIGITS = 9  # a Seoul landline, 02-123-4567; only a phone number without its area code is shorter
_MAX_SPREAD_BYTES = 20  # of those nine digits, with " – " between the groups

# Each of these characters becomes one plain character, so positions in the text stay the same.
_PLAIN = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width forms
_PLAIN |= (
    dict.fromkeys("‐‑‒–—―−ㅡ", "-")
    | dict.fromkeys("\t\xa0\u2009\u200b\u202f\u3000", " ")
    | dict.fromkeys("·ㆍ", ".")
)
_UNUSUAL = re.compile(f"[{''.join(_PLAIN)}]")

_NO_SEPARATORS = str.maketrans("", "", "() ./_-")
_DIGIT_RUN = re.compile(r"[0-9][0-9*() ./_-]{7,}")
_MAIL_HOST = re.compile(
    r"@(?:(?<=\w@)|(?<=\w @) )[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}?\.(?!png|jpe?g)(?:[A-Za-z]{2,}|한국)"
)
_GAP = r" {0,2}[-.]? {0,2}"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
BIRTHDAY = rf"\d\d(?:0[1-9]|1[0-2]){_DAY}"
_AREA = r"(?:1[016789]|2|3[1-3]|[46][1-4]|5[1-5]|[78]0|50\d)"


def _number(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\d)(?:{pattern})(?!\d)", re.ASCII)


# A star stands for a digit that was hidden, as in 010-****-9042.
_PHONE = _number(
    rf"(?:(?:00)?82\)?{_GAP}\(?0?\)? ?|(?<!0\.)0){_AREA}\)?{_GAP}[\d*]{{3,4}}{_GAP}[\d*]{{4}}"
    r"|010[/_]\d{3,4}[/_]\d{4}"
    r"|(?<=\+)[1-9]\d{0,2}[ -]\(?\d{1,4}\)?(?:[ -]\d{2,4}){1,2}[ -]\d{4}"
)
# Without an area code, as in 531-9042, or a nationwide number such as 1588-3820.
_SHORT_PHONE = _number(r"(?<!\d[-.])([2-9]\d{2,3}|1[568]\d\d)(?: ?- ?|[. ])(\d{4})(?![-.]\d)")
_RESIDENT = _number(rf"{BIRTHDAY}{_GAP}[1-8][\d*]{{6}}")
_GROUPS = _number(r"\d+( ?[-.] ?)[\d*]+(?:\1[\d*]+)*+|\d+")
_SPACED_GROUPS = _number(r"\d{2,7}(?: [\d*]{2,8}){1,5}")
# How cards and the large banks group their digits. With spaces or dots, other groupings are usually statistics.
_USUAL_GROUPS = _number(
    "|".join(
        r"(?: {1,2}|\.)".join(rf"[\d*]{{{size}}}" for size in sizes)
        for sizes in ("4444", "465", "336", "626", "436", "427", "3442", "365", "3623", "326", "3243")
    )
)

_DATE = re.compile(rf"(?:19|20)\d\d(?:(?:0[1-9]|1[0-2]){_DAY}|([-./ ]+)(?:0[1-9]|1[0-2])\1{_DAY}(?!\d))")
# A date with an hour or a serial number, such as "2024-03-15 14" or "202403150001".
_DATE_AND_MORE = re.compile(rf"{_DATE.pattern}(?:[ .]*\d{{1,2}}|-?\d{{0,8}})[ .()]*")
_ISBN_START = re.compile(r"97[89]-(?:\d+-)*\Z")
_YEARS = re.compile(r"(?:(?:1[89]|20)\d\d\D*)+")
_ISBN_OR_UNIX_TIME = re.compile(r"97[89]\d{10}|1[5-9]\d{11}")
_PERSONAL_LABEL = re.compile(
    r"계좌|은행|뱅크|입금|송금|이체|예금주|카드|주민|신한|농협|수협|신협|새마을|우체국|(?i:account|card)"
    r"|(?:국민|우리|하나|기업)[ :]*\Z"  # These name a bank only directly before the number.
)
_PHONE_LABEL = re.compile(
    r"(?:전화|연락처?|휴대폰|핸드폰|직통|문의|센터|대표|팩스|[☎☏📞]|(?<![A-Za-z])(?:tel|phone|fax|h\.?p))"
    r" ?(?:번호)?[은는]?[ :.()\]]*\Z",
    re.IGNORECASE,
)
_ORDINARY_LABEL = re.compile(
    r"(?:(?:접수|예약|승인|거래|문서|사건)(?= ?(?:번호|코드))"  # Alone, these also stand before a customer's number.
    r"|주문|송장|배송|등기|상품|제품|일련|특허|모델|바코드|ISBN(?:-1[03])?|order|invoice|tracking)"
    r" ?(?:번호|코드|no\.?|number|id)?[은는이가]?[ :#(\[\"']*(?:[A-Z]+-?)?(?:\d+-)*\Z",
    re.IGNORECASE,
)
_UNITS = r"(?:[원명건개회톤엔년초%]|달러|위안|유로|바이트|k?[mg]\b|won|KRW|USD)"
_UNIT = re.compile(rf"{_UNITS}| {_UNITS}(?![가-힣])|\.\d")
_INSIDE_CODE = re.compile(r"(?:[A-Za-z_=#$₩]|[A-Za-z][-/]|\d\.)\Z")  # also the decimals of a fraction
_LABEL_CHARS = 30
_LAST_YEAR = 2100


class LearningText:
    """One pass over the text to learn from. Every tokenizer and model reads its corpus through this.

    A record with an identifier gives the pieces around it, so nothing is learnt across the gap either.
    """

    def __init__(self, corpus: Corpus, part: Part = "train", progress: Progress = silent) -> None:
        self._corpus, self._text = corpus, CorpusPass(corpus, part, progress, by_source=False)
        self.records = TextSetBuilder()  # the whole records, for telling later whether a text was trained on
        self.passed_over = 0  # identifiers
        self.chars = 0  # of the text that was handed on

    def __iter__(self) -> Iterator[list[str]]:
        yield from (texts for texts, _ in self._cleaned(self._text))
        self._check_not_empty()

    def map(self, work: PieceWork[list[bytes], Result, Any]) -> Iterator[Result]:
        """As `CorpusPass.map`, with the same batches in UTF-8."""

        def here(batches: Iterable[Batch]) -> Iterable[Result]:
            return work.here(encoded for _, encoded in self._cleaned(batches))

        def back(sent: tuple[Any, TextSet, int, int]) -> Iterable[Result]:
            done, records, passed_over, chars = sent
            self.records.add_set(records)
            self.passed_over += passed_over
            self.chars += chars
            return work.back(done)

        there = partial(_learn_from_piece, self._corpus, work.there)
        yield from self._text.map(PieceWork(here, there, back, work.max_workers))
        self._check_not_empty()

    def _cleaned(self, batches: Iterable[Batch]) -> Iterator[tuple[list[str], list[bytes]]]:
        for batch in batches:
            texts, encoded = batch.texts, Texts.of(batch.texts).utf8
            self.records.add(texts)
            if not self._corpus.keep_personal and (indexes := suspects(encoded)):
                texts, encoded = list(texts), list(encoded)
                for index in reversed(indexes):
                    pieces, found = without_identifiers(texts[index])
                    if found:
                        self.passed_over += found
                        texts[index : index + 1] = pieces
                        encoded[index : index + 1] = map(str.encode, pieces)
            self.chars += sum(map(len, texts))
            if texts:
                yield texts, encoded

    def _check_not_empty(self) -> None:
        if not self.chars:
            raise InputError("recipes.only_personal", corpus=self._corpus.name)


def _learn_from_piece(
    corpus: Corpus, work: Callable[[Iterable[list[bytes]]], Any], batches: Iterable[Batch]
) -> tuple[Any, TextSet, int, int]:
    text = LearningText(corpus)
    done = work(encoded for _, encoded in text._cleaned(batches))
    return done, text.records.build(), text.passed_over, text.chars


def personal_findings(passed_over: int) -> Findings:
    """The sentence that says how many identifiers were passed over, if any were."""
    return (msg("recipes.personal_passed_over", count=passed_over),) if passed_over else ()


def identifiers(text: str) -> list[Span]:
    """Where the personal identifiers stand, in order. The span of a mail address begins at its @."""
    text = _UNUSUAL.sub(lambda found: _PLAIN[found[0]], text)
    spans = [found.span() for found in _MAIL_HOST.finditer(text)]
    for run in _DIGIT_RUN.finditer(text):
        spans += _numbers(text, *run.span())
    return _merged(spans)


def without_identifiers(text: str) -> tuple[list[str], int]:
    """The pieces of `text` that may be learnt from, and the number of identifiers between them."""
    found, pieces, kept_from = identifiers(text), [], 0
    for start, stop in found:
        if start > kept_from:
            before = text[max(start - _NEAR_CHARS, kept_from) : start][::-1]
            pieces.append(text[kept_from : start - _near_chars(before)].rstrip(" "))
        kept_from = stop + _near_chars(text[stop : stop + _NEAR_CHARS])
    return [piece for piece in (*pieces, text[kept_from:]) if piece], len(found)


def suspects(texts: Sequence[bytes]) -> list[int]:
    """Which of these UTF-8 texts have an @, nine digits close together, or digits like 531-9042.

    No other can hold an identifier. This is many times faster than a regular expression, and spares
    `identifiers` nearly all ordinary text.
    """
    joined = b"".join(texts)
    data = np.frombuffer(joined, np.uint8)
    digits = np.flatnonzero((data - np.uint8(ord("0")) < 10) | (data == ord("*")))
    marks = [_crowded(digits, _MAX_SPREAD_BYTES), _three_and_four(digits)]
    if b"@" in joined:
        marks.append(np.flatnonzero(data == ord("@")))
    if b"\xef" in joined:  # full-width digits are EF BC 90 to EF BC 99, and ＠ is EF BC A0
        wide = np.flatnonzero(data[:-2] == 0xEF)
        wide = wide[data[wide + 1] == 0xBC]
        marks.append(wide[(data[wide + 2] - np.uint8(0x90) < 10) | (data[wide + 2] == 0xA0)])
    if not len(found := np.concatenate(marks)):
        return []
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
    return np.unique(np.searchsorted(ends, found, side="right")).tolist()


def _crowded(places: np.ndarray, spread: int) -> np.ndarray:
    first, last = places[: 1 - _MIN_DIGITS], places[_MIN_DIGITS - 1 :]
    return first[last - first <= spread]


def _three_and_four(places: np.ndarray) -> np.ndarray:
    """Where three digits in a row are followed by a separator of up to five bytes and by four more."""
    first, third, fourth, last = places[:-6], places[2:-4], places[3:-3], places[6:]
    return first[(third - first == 2) & (last - fourth == 3) & (fourth - third > 1) & (fourth - third <= 6)]


def _numbers(text: str, start: int, stop: int) -> Iterator[Span]:
    """The identifiers in one run of digits and separators."""
    if _DATE_AND_MORE.fullmatch(text, start, stop):
        return
    is_long = len(_digits(text[start:stop])) >= _MIN_DIGITS
    long_patterns = (_PHONE, _RESIDENT, _GROUPS, _USUAL_GROUPS, _SPACED_GROUPS) if is_long else ()
    for pattern in (*long_patterns, _SHORT_PHONE):
        for found in pattern.finditer(text, start, stop):
            if _is_personal(found):
                yield found.span()
                if found.start() == start and not text[found.end() : stop].strip(" .()"):
                    return  # The whole run is settled, which spares the other patterns.


def _is_personal(found: re.Match[str]) -> bool:
    """Whether a number of the right shape is an identifier, and not a date, a price or an order number."""
    number, digits = found[0], _digits(found[0])
    if len(digits) < _MIN_DIGITS and found.re is not _SHORT_PHONE:
        return False
    before = found.string[max(found.start() - _LABEL_CHARS, 0) : found.start()]
    after = found.string[found.end() : found.end() + _LABEL_CHARS]
    if found.re is _PHONE and (digits.startswith("010") or not number.isdigit()):
        return not (before.endswith("-") and _ISBN_START.search(before))
    if _ORDINARY_LABEL.search(before):
        return False
    if found.re is _SHORT_PHONE:
        return _is_short_phone(found, before, after)
    if number.isdigit() and _UNIT.match(after) and not number.startswith("0"):
        return False
    is_labelled = bool(
        _PERSONAL_LABEL.search(before) or _PERSONAL_LABEL.search(after) or _PHONE_LABEL.search(before)
    )
    if number.isdigit() and not is_labelled and _INSIDE_CODE.search(before[-2:]):
        return False
    if found.re in (_PHONE, _RESIDENT):
        return True
    return _is_account_or_card(number, digits, is_labelled, found.re is _USUAL_GROUPS)


def _is_short_phone(found: re.Match[str], before: str, after: str) -> bool:
    """Without a label it needs a hyphen, and must not be a range such as 1592-1598 or 3500-4200."""
    first, second = int(found[1]), int(found[2])
    if _UNIT.match(after) or (2000 <= first <= _LAST_YEAR and second <= _LAST_YEAR):
        return False
    if _PHONE_LABEL.search(before):
        return True
    is_range = first < second and (second <= _LAST_YEAR or first % 10 == second % 10 == 0)
    is_code = _INSIDE_CODE.search(before[-2:]) or after.startswith("호")
    return "-" in found[0] and not is_range and not is_code


def _is_account_or_card(number: str, digits: str, is_labelled: bool, has_usual_groups: bool) -> bool:
    """Account numbers have no common format. So any long number counts, unless it looks like an ordinary one."""
    groups = re.findall(r"[\d*]+", number)
    if not 10 <= len(digits) <= 19 or _DATE.match(number) or _YEARS.fullmatch(number):
        return False
    if _ISBN_OR_UNIX_TIME.fullmatch(digits) and not is_labelled:
        return False
    if all(group.endswith("000" if len(groups) == 1 else "00") for group in groups):
        return False  # round amounts
    if len(groups) == 1:
        return is_labelled or 11 <= len(digits) <= 16
    if "-" in number:
        return is_labelled or (len(groups) > 2 and min(map(len, groups)) > 1 and max(map(len, groups)) > 3)
    is_fraction = len(groups) == 2 and "." in number
    return has_usual_groups or (is_labelled and max(map(len, groups)) > 3 and not is_fraction)


def _digits(number: str) -> str:
    return number.translate(_NO_SEPARATORS)


def _near_chars(text: str) -> int:
    """The length of the first few words of `text`, as far as they stand on its first line."""
    found = _NEAR.match(text)
    return found.end() if found else 0


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        else:
            merged.append((start, stop))
    return merged
