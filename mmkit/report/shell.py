"""Turns sections, tables and figures into one HTML file, in Korean and English, that needs no network."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal

import jinja2
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from mmkit import __version__
from mmkit.i18n import Language, Message, words

Text = Message | str  # a plain string is the user's own text or a number, and is escaped like a message
_LANGUAGE_NAMES: dict[Language, str] = {"ko": "한국어", "en": "English"}


@dataclass(frozen=True)
class Block:
    """A paragraph or list of `sentences`, or a `table` whose first row is its heading.

    With the style "terms", the table has no heading, and each row is a label and its value.
    """

    sentences: Sequence[Text] = field(default_factory=list)
    table: Sequence[Sequence[Text]] = field(default_factory=list)
    style: Literal["plain", "verdict", "warning", "aside", "bullets", "steps", "terms", "code"] = "plain"


@dataclass(frozen=True)
class Section:
    """A heading with the blocks under it. The heading of a report's first section is the report's title."""

    title: Message
    blocks: Sequence[Block] = field(default_factory=list)


@dataclass(frozen=True)
class Chart:
    figure: Figure
    caption: Sequence[Text] = ()


Content = Iterable[Section | Block | Chart]


def report_page(content: Callable[[Language], Content], first: Language) -> bytes:
    """`content` is called once for each language, and starts with a Section. The page opens in `first`."""
    numbers = count()

    def embedded(figure: Figure) -> str:
        options = {"displayModeBar": False, "responsive": True}
        return figure.update_layout(template="plotly_white").to_html(
            options, include_plotlyjs=False, full_html=False, div_id=f"figure-{next(numbers)}"
        )

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    languages = sorted(_LANGUAGE_NAMES, key=lambda language: language != first)
    page = templates.get_template("shell.html").render(
        articles={language: list(content(language)) for language in languages},
        first=first,
        language_names=_LANGUAGE_NAMES,
        version=__version__,
        plotly_js=get_plotlyjs(),
        words=words,
        embedded=embedded,
    )
    return page.encode()
