"""report.html, which needs no network, and the data of its figures as CSV."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import jinja2
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from mmkit.figures import size
from mmkit.figures.style import Palette
from mmkit.i18n import Language, msg
from mmkit.lab.credits import corpus_credits
from mmkit.lab.extras import Extra
from mmkit.lab.report import Block, Section, build_report, words
from mmkit.lab.steps import Lab
from mmkit.model.config import MINIMIND3, SMALL
from mmkit.store.sheets import csv_bytes

_MODELS = {"MiniMind-3": MINIMIND3, "SMALL": SMALL}
_LANGUAGES: dict[Language, str] = {"ko": "한국어", "en": "English"}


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


def _parts(lab: Lab, extras: Sequence[Extra], language: Language) -> list[tuple[Section, list[Any]]]:
    """Each section with its figures, and each figure with its caption."""
    palette, (*first, sizes) = Palette(), build_report(lab)
    curves = [
        (
            size.curve_figure(lab.curve, lab.reference, language, palette),
            size.curve_sentences(lab.curve, lab.reference),
        ),
        (size.embedding_figure(_MODELS, language), []),
    ]
    more: list[tuple[Section, list[Any]]] = [
        (
            Section(msg(f"report.extra_{extra.kind}"), [Block(extra.view.sentences(extra.result))]),
            [(figure, []) for figure in extra.figures(language, palette)],
        )
        for extra in extras
    ]
    return [*((section, []) for section in first), (sizes, curves), *more]
