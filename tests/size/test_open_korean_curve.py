"""The curve that is drawn beside one that ran out of pairs."""

import json

from mmkit.figure_style import Palette
from mmkit.size import figures
from mmkit.size.open_korean_curve import SHIPPED, beside, computed_figures
from mmkit.size.study import size_study
from mmkit.size.tradeoff import Point


def test_the_shipped_figures_are_those_of_a_training(pinned_data):
    assert json.loads(SHIPPED.read_bytes()) == computed_figures()


def test_both_figures_go_on_where_the_sample_stops():
    curve, reference = size_study().curve, Point("minimind", 6400, 0.5)
    further = beside(curve)
    assert (round(further[curve.largest], 2), round(further[65_536], 2)) == (2.28, 2.69)
    for draw in (figures.gain_figure, figures.curve_figure):
        figure = draw(curve, reference, "en", Palette())
        [line] = [line for line in figure.data if "open-korean" in (line.name or "")]
        assert dict(zip(line.x, line.y, strict=True)) == further
        assert 10 ** figure.layout.xaxis.range[1] > 65_536 and figure.layout.yaxis.range[1] > 2.69
