"""report.html, which needs no network, and the data of its figures as CSV."""

import math
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from mmkit.figure_style import Palette, plain
from mmkit.i18n import Language, Message, msg, words
from mmkit.lab.data import corpus_credits
from mmkit.lab.extras import Extra
from mmkit.lab.report import TEMPLATES, Block, build_report
from mmkit.lab.steps import Lab
from mmkit.lab.yours import Yours, your_section
from mmkit.model.config import MINIMIND3, SMALL
from mmkit.size.interface import figures as size
from mmkit.store.sheets import csv_bytes

_MODELS = {"MiniMind-3": MINIMIND3, "SMALL": SMALL}
_LANGUAGES: dict[Language, str] = {"ko": "한국어", "en": "English"}


class _Part(NamedTuple):
    title: Message | None
    blocks: list[Block]
    figures: list[Figure]
    caption: Message | str = ""


def report_files(lab: Lab, yours: Yours | None, extras: Sequence[Extra]) -> dict[str, bytes]:
    numbers = count()

    def draw(figure: Figure) -> str:
        figure.update_layout(template="plotly_white")
        options = {"displayModeBar": False, "responsive": True}
        return figure.to_html(
            options, include_plotlyjs=False, full_html=False, div_id=f"figure-{next(numbers)}"
        )

    page = TEMPLATES.get_template("report.html").render(
        languages=_LANGUAGES,
        parts={language: _parts(lab, yours, extras, language) for language in _LANGUAGES},
        inputs=msg("report.inputs", corpus=lab.corpus.name, borrowed=Path(lab.borrowed.name).name),
        credits=corpus_credits(lab.corpus),
        plotly_js=get_plotlyjs(),
        words=words,
        draw=draw,
    )
    return {
        "report.html": page.encode(),
        "csv/size_curve.csv": csv_bytes(size.curve_rows(lab.curve, lab.reference)),
        "csv/embedding_share.csv": csv_bytes(size.embedding_rows(_MODELS)),
    }


def _parts(lab: Lab, yours: Yours | None, extras: Sequence[Extra], language: Language) -> list[_Part]:
    palette, (*first, sizes) = Palette(), build_report(lab)
    curve = size.curve_figure(lab.curve, lab.reference, language, palette)
    if yours:
        first.append(your_section(lab, yours))
        _mark(curve, yours, palette)
    embedding = size.embedding_figure(_MODELS, language)
    return [
        *(_Part(section.title, section.blocks, []) for section in first),
        # The last section has two blocks on the curve and then two on the embedding. Each pair gets its figure.
        _Part(sizes.title, sizes.blocks[:2], [curve], msg("report.curve_caption")),
        _Part(None, sizes.blocks[2:], [embedding], msg("report.embedding_caption")),
        *(_Part(msg(f"report.extra_{e.kind}"), e.blocks[language], e.figures[language]) for e in extras),
    ]


def _mark(curve: Figure, yours: Yours, palette: Palette) -> None:
    """Add the user's tokenizer to the curve, and widen the axes if it lies outside them."""
    name, vocab_size, rate = yours.tokenizer.name, yours.tokenizer.vocab_size, yours.measured.chars_per_token
    marker = {"symbol": "square", "size": 13, "color": palette(name)}
    curve.add_scatter(
        x=[vocab_size], y=[rate], mode="markers", marker=marker, name=plain(f"{name} {rate:.2f}")
    )
    for axis, place in ((curve.layout.xaxis, math.log10(vocab_size)), (curve.layout.yaxis, rate)):
        if axis.range:
            axis.range = (min(axis.range[0], place - 0.05), max(axis.range[1], place + 0.05))
