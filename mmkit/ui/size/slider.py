"""The Size page's slider. It reports while it is dragged, and moves a marker over the page's figures."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass

import orjson
import streamlit as st

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.size.tradeoff import SizeCurve
from mmkit.training.sizes import parse_tokens
from mmkit.ui import assets, session, url
from mmkit.ui.live import offer
from mmkit.ui.text import t

SENTENCE_KEY = "size-text"
_KEY, _CHOICE = "size-slider", "size/choice"
_LAB_SIZE = 1024
_MAJOR_STOPS = (1024, 6400)  # the lab's size and MiniMind's; a narrow track shows only these
_STOPS = (512, 1024, 2048, 4096, 6400, 16_000, 32_000, 65_536, 131_072, 262_144)
_LABEL_WIDTH = 0.08  # of the track; a stop nearer to an end would run into that end's label
_component = assets.component("size_slider", __file__, "slider.html", "slider.css", "slider.js")


@dataclass(frozen=True)
class Marker:
    chart: str  # the selector of a figure whose x axis is logarithmic
    x: int
    y: float
    text: str
    colour: str


@dataclass(frozen=True)
class Frame:
    """All that moves with the slider, at one size."""

    size: int
    markers: list[Marker]
    texts: dict[str, str]  # by the CSS selector of one element, since the elements may appear in any order
    split: str  # for the token view of the box SENTENCE_KEY


@dataclass
class Choice:
    """The size that was last asked for. It is an object, because a step changes it from outside the script."""

    asked: int | None
    arrivals: int  # `url.arrivals()` when the URL was read
    error: Message | None = None  # why the last typed text is no size

    def take(self, text: str) -> None:
        try:
            self.asked, self.error = parse_tokens(text), None
        except InputError as error:
            self.error = error.message

    def size(self, curve: SizeCurve) -> int:
        return min(max(_LAB_SIZE if self.asked is None else self.asked, curve.smallest), curve.largest)

    def remark(self, curve: SizeCurve) -> Message | None:
        """Why the size shown is not the one that was asked for."""
        if self.error or self.asked in (None, size := self.size(curve)):
            return self.error
        return msg(
            "size.nearest", asked=self.asked, size=size, smallest=curve.smallest, largest=curve.largest
        )


def choice() -> Choice:
    """The browser writes the size into the URL, so Python reads it there only on arrival."""
    if _CHOICE not in st.session_state or st.session_state[_CHOICE].arrivals != url.arrivals():
        st.session_state[_CHOICE] = Choice(None, url.arrivals())
        if (linked := url.get("size", None)) is not None:
            st.session_state[_CHOICE].take(linked)
    return st.session_state[_CHOICE]


def size_slider(curve: SizeCurve, cheapest: int, frame: Frame, frame_at: Callable[[int], Frame]) -> None:
    """A step is a direct request for `frame_at`, which runs outside the script. If that fails, it is a rerun."""
    chosen, language = choice(), session.language()

    def answer(shown: Frame) -> dict[str, object]:
        remark = chosen.remark(curve)
        return {**asdict(shown), "remark": remark.render(language) if remark else ""}

    def step(text: str) -> bytes:
        chosen.take(text)
        return orjson.dumps(answer(frame_at(chosen.size(curve))))

    def step_by_rerun() -> None:
        match st.session_state[_KEY].get("move"):
            case {"text": str(text)}:
                chosen.take(text)

    data = {
        "frame": answer(frame),
        "url": offer(_KEY, step),
        "arrivals": chosen.arrivals,
        "sentenceKey": SENTENCE_KEY,
        "smallest": curve.smallest,
        "largest": curve.largest,
        "stops": _stops(curve, cheapest),
        "labels": {name: t(f"size.{name}") for name in ("box", "slider", "keys", "stage")},
    }
    _component(key=_KEY, data=data, on_move_change=step_by_rerun)


def _stops(curve: SizeCurve, cheapest: int) -> list[dict[str, object]]:
    room = math.pow(curve.largest / curve.smallest, _LABEL_WIDTH)
    inner = [size for size in _STOPS if curve.smallest * room < size < curve.largest / room]
    kinds = {size: "major" if size in _MAJOR_STOPS else "minor" for size in inner}
    kinds |= {curve.smallest: "major", curve.largest: "major"}
    stops = [(size, kind, f"{size:,}") for size, kind in kinds.items()]
    stops.append((cheapest, "cheapest", f"★ {t('size.mark_cheapest', size=cheapest)}"))
    return [{"size": size, "kind": kind, "text": text} for size, kind, text in sorted(stops)]
