"""The Size page's slider. It reports while it is dragged, and moves a marker over the page's figures."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import orjson
import streamlit as st

from mmkit.size.tradeoff import SizeCurve
from mmkit.ui.text import t
from mmkit.ui.token_view.live import offer

SENTENCE_KEY = "size-text"
_KEY, _ASKED = "size-slider", "size/asked"
_LAB_SIZE = 1024
_STOPS = {512: "minor", 1024: "major", 2048: "minor", 4096: "minor", 6400: "major", 16_000: "minor"}
_STOPS |= {32_000: "minor", 65_536: "minor", 131_072: "minor", 262_144: "minor"}
_LABEL_WIDTH = 0.08  # of the track; a stop nearer to an end would run into that end's label


def _asset(kind: str) -> str:
    return Path(__file__).with_suffix(f".{kind}").read_text(encoding="utf-8")


# Not isolated, because the markers that its styles draw lie on the figures.
_component = st.components.v2.component(
    "size_slider", html=_asset("html"), css=_asset("css"), js=_asset("js"), isolate_styles=False
)


@dataclass(frozen=True)
class Marker:
    chart: str  # the key of a figure whose x axis is logarithmic
    x: int
    y: float
    text: str


@dataclass(frozen=True)
class Frame:
    """All that moves with the slider, at one size."""

    size: int
    markers: list[Marker]
    texts: dict[str, list[str]]  # for each CSS selector, the text of the elements that it finds
    split: str  # for the token view of the box SENTENCE_KEY


@dataclass
class _Asked:
    """An object of its own, since a step changes it from outside the script."""

    size: int | None


def _asked() -> _Asked:
    # The address is read once: the browser rewrites it, so what Streamlit knows of it may be old.
    linked = st.query_params.get("size", "")
    return st.session_state.setdefault(_ASKED, _Asked(int(linked) if _is_size(linked) else None))


def _is_size(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


def asked_size(curve: SizeCurve) -> int:
    """The size from the slider or the address, which may lie outside the curve."""
    size = _asked().size
    return min(_LAB_SIZE, curve.largest) if size is None else size


def size_slider(curve: SizeCurve, cheapest: int, frame: Frame, frame_at: Callable[[int], Frame]) -> None:
    """A step is a direct request for `frame_at`, which runs outside the script; failing that, a rerun."""
    asked = _asked()

    def step(text: str) -> bytes:
        moved = frame_at(int(text) if _is_size(text) else 0)  # a size off the curve is refused
        asked.size = moved.size
        return orjson.dumps(moved)

    data = {
        **asdict(replace(frame, split="")),
        # A notice about the size asked for goes away only with a rerun.
        "url": offer(_KEY, step) if asked.size in (None, frame.size) else None,
        "sentenceKey": SENTENCE_KEY,
        "turn": _last_move().get("turn"),
        "chosen": asked.size is not None,
        "smallest": curve.smallest,
        "largest": curve.largest,
        "stops": _stops(curve, cheapest),
        "labels": {"box": t("size.box"), "slider": t("size.slider"), "keys": t("size.keys")},
    }
    _component(key=_KEY, data=data, on_move_change=_moved)


def _last_move() -> dict[str, object]:
    move = st.session_state.get(_KEY, {}).get("move")
    return move if isinstance(move, dict) else {}


def _moved() -> None:
    if isinstance(size := _last_move().get("size"), int):
        _asked().size = size


def _stops(curve: SizeCurve, cheapest: int) -> list[dict[str, object]]:
    room = math.pow(curve.largest / curve.smallest, _LABEL_WIDTH)
    kinds = {
        size: kind for size, kind in _STOPS.items() if curve.smallest * room < size < curve.largest / room
    }
    kinds |= {curve.smallest: "major", curve.largest: "major"}
    stops = [(size, kind, f"{size:,}") for size, kind in kinds.items()]
    stops.append((cheapest, "cheapest", f"★ {t('size.mark_cheapest', size=cheapest)}"))
    return [{"size": size, "kind": kind, "text": text} for size, kind, text in sorted(stops)]
