"""report.html, and the data of its figures as CSV."""

import math
from collections.abc import Sequence

from plotly.graph_objects import Figure

from mmkit.figure_style import Palette, plain
from mmkit.i18n import Language, msg
from mmkit.lab.data import corpus_credits
from mmkit.lab.extras import Extra, Yours, your_section
from mmkit.lab.report import build_report
from mmkit.lab.steps import Lab
from mmkit.model.config import MINIMIND3, SMALL
from mmkit.report.shell import Block, Chart, Content, Section, report_page
from mmkit.size import figures as size
from mmkit.store.sheets import csv_bytes

_MODELS = {"MiniMind-3": MINIMIND3, "SMALL": SMALL}


def report_files(lab: Lab, yours: Yours | None, extras: Sequence[Extra]) -> dict[str, bytes]:
    return {
        "report.html": report_page(lambda language: _content(lab, yours, extras, language), "ko"),
        "csv/size_curve.csv": csv_bytes(size.curve_rows(lab.curve, lab.reference)),
        "csv/embedding_share.csv": csv_bytes(size.embedding_rows(_MODELS)),
    }


def _content(lab: Lab, yours: Yours | None, extras: Sequence[Extra], language: Language) -> Content:
    palette, (opening, *tokenizers, sizes) = Palette(), build_report(lab)
    corpus = msg("report.own_corpus") if lab.is_private else lab.corpus.name
    inputs = msg("report.inputs", corpus=corpus, borrowed=lab.borrowed.name)
    yield Section(opening.title, [Block([inputs], style="aside"), *opening.blocks])
    yield from tokenizers
    curve = size.curve_figure(lab.curve, lab.reference, language, palette)
    if yours:
        yield your_section(lab, yours)
        _mark(curve, yours, palette)
    # The last section has two blocks on the curve and then two on the embedding. Each pair gets its figure.
    yield Section(sizes.title, sizes.blocks[:2])
    yield Chart(curve, [msg("report.curve_caption")])
    yield from sizes.blocks[2:]
    yield Chart(size.embedding_figure(_MODELS, language), [msg("report.embedding_caption")])
    for extra in extras:
        yield Section(msg(f"report.extra_{extra.kind}"), extra.blocks[language])
        yield from map(Chart, extra.figures[language])
    yield from (Block([line], style="aside") for line in corpus_credits(lab.corpus))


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
