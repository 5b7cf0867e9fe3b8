"""report.html, which needs no network, and the data of its figures as CSV."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import jinja2
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from mmkit.figure_style import Palette
from mmkit.i18n import Language, Message, msg, words
from mmkit.lab.credits import corpus_credits
from mmkit.lab.extras import Extra
from mmkit.lab.report import Block, build_report
from mmkit.lab.steps import Lab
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


def report_files(lab: Lab, extras: Sequence[Extra]) -> dict[str, bytes]:
    templates = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    template = jinja2.Environment(loader=templates, autoescape=True, trim_blocks=True).get_template(
        "report.html"
    )
    numbers = count()

    def draw(figure: Figure) -> str:
        figure.update_layout(template="plotly_white")
        options = {"displayModeBar": False, "responsive": True}
        return figure.to_html(
            options, include_plotlyjs=False, full_html=False, div_id=f"figure-{next(numbers)}"
        )

    page = template.render(
        languages=_LANGUAGES,
        parts={language: _parts(lab, extras, language) for language in _LANGUAGES},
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


def _parts(lab: Lab, extras: Sequence[Extra], language: Language) -> list[_Part]:
    palette, (*first, sizes) = Palette(), build_report(lab)
    curve = size.curve_figure(lab.curve, lab.reference, language, palette)
    embedding = size.embedding_figure(_MODELS, language)
    return [
        *(_Part(section.title, section.blocks, []) for section in first),
        # That section has a table and a paragraph on the curve, then the same on the embedding.
        _Part(sizes.title, sizes.blocks[:2], [curve], msg("report.curve_caption")),
        _Part(None, sizes.blocks[2:], [embedding], msg("report.embedding_caption")),
        *(
            _Part(
                msg(f"report.extra_{extra.kind}"),
                extra.blocks(language),
                extra.figures(language, palette),
            )
            for extra in extras
        ),
    ]
