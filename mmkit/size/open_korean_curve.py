"""The size curve of open-korean, shipped as figures. It shows how a curve goes on where a small corpus stops.

`python -m mmkit.size.open_korean_curve` computes the figures again. A test fails when they are stale.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.size.study import LARGEST_SIZE, size_study
from mmkit.size.tradeoff import SizeCurve, plotted_sizes

SHIPPED = Path(__file__).with_suffix(".json")
_SHORTEST = LARGEST_SIZE // 16  # Beside it, a curve that stops earlier would be squeezed into a corner.


def beside(curve: SizeCurve) -> dict[int, float]:
    """open-korean's held-out chars/token by size, if `curve` ran out of pairs before it. Otherwise it is empty."""
    return _rates() if curve.ran_out and _SHORTEST <= curve.largest < LARGEST_SIZE else {}


def computed_figures() -> dict[str, Any]:
    curve = size_study(Corpus(open_korean.NAME)).curve
    sizes = plotted_sizes(curve.smallest, curve.largest, size_study().curve.largest, count=60)
    return {"chars": curve.held_out.chars, "sizes": sizes, "tokens": curve.held_out.tokens[sizes].tolist()}


@cache
def _rates() -> dict[int, float]:
    figures = json.loads(SHIPPED.read_bytes())
    return {size: figures["chars"] / n for size, n in zip(figures["sizes"], figures["tokens"], strict=True)}


if __name__ == "__main__":
    SHIPPED.write_text(json.dumps(computed_figures()) + "\n", encoding="utf-8")
