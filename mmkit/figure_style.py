"""What every figure shares: a colour for each tokenizer, and one layout."""

from typing import TYPE_CHECKING

from mmkit.tokenizer.saved import BYTES, MINIMIND, OURS

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# Mid-tones, so that each reads on both a light and a dark page.
ORANGE, BLUE, GREY = "#E0712C", "#3B7DED", "#8A909C"
COLOURS = ("#12A187", "#B15FD6", "#C79A00", "#E0508A", "#23A5D1", "#7A9E2E", "#A9745B", "#7C75EE")
FONT = "Pretendard, 'Apple SD Gothic Neo', 'Malgun Gothic', 'Noto Sans CJK KR', 'Noto Sans KR', sans-serif"


class Palette:
    """Gives a tokenizer's name a colour when it is first asked for, and the same one ever after."""

    def __init__(self) -> None:
        self._fixed = {MINIMIND: ORANGE, OURS: BLUE, BYTES: GREY}
        self._given: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        return self._fixed.get(name) or self._given.setdefault(name, COLOURS[len(self._given) % len(COLOURS)])


def plain(text: str) -> str:
    """Users' text for a Plotly label, which would otherwise read tags, templates and maths in it."""
    return text.translate({ord(char): f"&#{ord(char)};" for char in "&<>$%"})


def styled(figure: "Figure", *, x_title: str = "", y_title: str = "", height: int = 360) -> "Figure":
    """The common layout. Backgrounds and text colours are left to the page's theme."""
    return figure.update_layout(
        height=height,
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        font={"family": FONT},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0, "title": None},
        xaxis={"title": x_title, "automargin": True},
        yaxis={"title": y_title, "automargin": True},
    )
