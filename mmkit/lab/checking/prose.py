"""Checks that report.md has its three sections, and gives each tokenizer its own chars/token."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Literal

from mmkit.i18n import Message, msg
from mmkit.lab.checking.reference import rounds_to
from mmkit.lab.report import SECTION_TITLES

Side = Literal["borrowed", "own"]
Rates = Mapping[Side, Sequence[float]]  # the figures that count as each side's, the recomputed one first

_HEADING = re.compile(r" {0,3}(#{1,6})(.*)")
_NUMBER = re.compile(r"(?<![\d.])\d{1,3}\.\d{1,20}(?!\d| ?(?:%|배))")
_NAME = re.compile(
    r"(?:(?P<borrowed>minimind|미니마인드|빌려 ?온|빌린|borrowed)"
    r"|(?P<own>우리(?=는|의| ?(?:토크나이저|것|쪽|bpe|[:|(),]))|직접 (?:학습|만든)한?|자체|\bours?\b|\bown\b))"
    r"(?: ?minimind)?(?: ?(?:토크나이저|것|쪽))?",
    re.IGNORECASE,
)
# What follows a name or a figure that is only being compared with, as in "0.4710보다" or "MiniMind와 달리".
_COMPARED = re.compile(r"\)? ?자?(?:보다|에 비해| ?대비|[와과] (?:달리|같|비교|견)|에서|\s*(?:→|->))")
_BELONGS = re.compile(r"의 ?| ?\(")  # between a name and its own figure
_MAX_MENTIONS = 20  # of names in one sentence; a file with thousands must not slow the class down
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def section_findings(text: str) -> Iterator[Message]:
    headings = {_title(found[2]) for line in _lines(text) if (found := _HEADING.match(line))}
    for title in (title.render("ko") for title in SECTION_TITLES):
        if _title(title) not in headings:
            yield msg("check.no_section", title=title)


def figure_findings(text: str, rates: Rates) -> Iterator[Message]:
    written = {Decimal(number) for number in _NUMBER.findall(text)}
    for side, values in rates.items():
        if not any(rounds_to(number, value) for number in written for value in values):
            yield msg("check.no_figure", figure=f"{values[0]:.4f}", name=f"{side}.json")
    # These patterns can misread a sentence, so the step fails only if each tokenizer is given the other's figure.
    if {owner for owner, figure in _claims(text, rates) if owner != figure} == set(rates):
        yield msg("check.swapped", borrowed=rates["borrowed"][0], own=rates["own"][0])


def _lines(text: str) -> list[str]:
    return re.sub(r"[*`]", "", unicodedata.normalize("NFC", text)).splitlines()


def _title(heading: str) -> str:
    """A heading without its number, spaces and subtitle."""
    return re.sub(r"[\W\d_]", "", re.split(r"(?<=[가-힣])\s*(?:[(:：—–]| - )", heading)[0])


def _claims(text: str, rates: Rates) -> Iterator[tuple[Side, Side]]:
    """For each figure in the text: the tokenizer that it is given to, and the one whose figure it is."""
    section: Side | None = None
    columns: list[Side] = []  # the tokenizers that the current table's first row names
    for line in _lines(text):
        names = list(dict.fromkeys(side for side, _ in _names(line)))
        if heading := _HEADING.match(line):
            section = names[0] if len(names) == 1 else section if len(heading[1]) > 2 and not names else None
        is_row = line.lstrip().startswith("|")
        columns = (columns or (names if len(names) == 2 else [])) if is_row else []
        for sentence in [line] if is_row else _SENTENCE_END.split(line):
            figures = _figures(sentence, rates)
            if columns and not names and len(figures) == 2:
                yield from zip(columns, (side for side, _ in figures), strict=True)
            elif figures:
                yield from _sentence_claims(sentence, figures, section)


def _sentence_claims(
    sentence: str, figures: list[tuple[Side, re.Match[str]]], section: Side | None
) -> Iterator[tuple[Side, Side]]:
    names, unclaimed = _names(sentence)[:_MAX_MENTIONS], []
    is_list = bool(re.search("각각|respectively", sentence))
    if len(figures) == 2 and len(order := list(dict.fromkeys(side for side, _ in names))) == 2:
        # In "A는 B의 0.47보다 높은 1.22", the inner name and figure belong together. Otherwise the order tells.
        inner = next(found for side, found in names if side == order[1])
        is_nested = not is_list and _BELONGS.fullmatch(sentence[inner.end() : figures[0][1].start()] or "-")
        yield from zip(order[::-1] if is_nested else order, (side for side, _ in figures), strict=True)
        return
    for figure, number in figures:
        before = [(side, found) for side, found in names if found.end() <= number.start()]
        if before and _BELONGS.fullmatch(sentence[before[-1][1].end() : number.start()]):
            names.remove(before[-1])
            yield before[-1][0], figure
        elif not _COMPARED.match(sentence, number.end()):
            unclaimed.append(figure)
    named = {side for side, found in names if not _COMPARED.match(sentence, found.end())}
    if len(set(unclaimed)) == 1 and len(named) <= 1 and (subject := next(iter(named), section)):
        yield subject, unclaimed[0]


def _names(text: str) -> list[tuple[Side, re.Match[str]]]:
    return [("borrowed" if found["borrowed"] else "own", found) for found in _NAME.finditer(text)]


def _figures(text: str, rates: Rates) -> list[tuple[Side, re.Match[str]]]:
    """The numbers that are one side's figure and not also the other's."""
    figures = []
    for number in _NUMBER.finditer(text):
        sides = [side for side in rates if any(rounds_to(Decimal(number[0]), value) for value in rates[side])]
        if len(sides) == 1:
            figures.append((sides[0], number))
    return figures
