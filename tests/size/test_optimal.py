from dataclasses import replace

import pytest

from mmkit.model.config import MINIMIND3, SMALL
from mmkit.size.figures import band_sentence, cost_figure
from mmkit.size.study import size_study
from mmkit.size.tradeoff import optimal_band


def test_the_three_fits_for_minimind():
    band = optimal_band(MINIMIND3)
    assert (band.low, band.high) == (5100, 6700)
    assert band.sizes[1] == pytest.approx(4096 * (58_996_992 / 33e6) ** 0.835397, abs=0.5)
    assert optimal_band(replace(MINIMIND3, num_hidden_layers=32)).low > band.high


def test_the_band_is_drawn_only_in_the_fitted_range_and_says_that_it_is_for_english():
    curve = size_study().curve
    [band] = cost_figure(curve, MINIMIND3, "en").layout.shapes
    assert (band.x0, band.x1) == (5100, 6700)
    assert "fitted on English" in str(band_sentence(MINIMIND3))
    assert cost_figure(curve, SMALL, "en").layout.shapes == ()
    assert "no band" in str(band_sentence(SMALL))
