"""The Size page's slider. It reports while it is dragged, and moves a marker over the page's figures."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import streamlit as st

from mmkit.measure.tradeoff import SizeCurve
from mmkit.ui.text import t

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


def asked_size(curve: SizeCurve) -> int:
    """The size from the slider or the address, which may lie outside the curve."""
    # The address is read once: the browser rewrites it, so what Streamlit knows of it may be old.
    linked = st.query_params.get("size", "")
    if _ASKED not in st.session_state and linked.isdecimal() and len(linked) < 10:
        st.session_state[_ASKED] = int(linked)
    return st.session_state.get(_ASKED, min(_LAB_SIZE, curve.largest))


def size_slider(curve: SizeCurve, size: int, cheapest: int, markers: Sequence[Marker]) -> None:
    data = {
        "size": size,
        "turn": _last_move().get("turn"),
        "chosen": _ASKED in st.session_state,
        "smallest": curve.smallest,
        "largest": curve.largest,
        "stops": _stops(curve, cheapest),
        "markers": [asdict(marker) for marker in markers],
        "labels": {"box": t("size.box"), "slider": t("size.slider"), "keys": t("size.keys")},
    }
    _component(key=_KEY, data=data, on_move_change=_moved)


def _last_move() -> dict[str, object]:
    move = st.session_state.get(_KEY, {}).get("move")
    return move if isinstance(move, dict) else {}


def _moved() -> None:
    if isinstance(size := _last_move().get("size"), int):
        st.session_state[_ASKED] = size


def _stops(curve: SizeCurve, cheapest: int) -> list[dict[str, object]]:
    room = math.pow(curve.largest / curve.smallest, _LABEL_WIDTH)
    kinds = {
        size: kind for size, kind in _STOPS.items() if curve.smallest * room < size < curve.largest / room
    }
    kinds |= {curve.smallest: "major", curve.largest: "major"}
    stops = [(size, kind, f"{size:,}") for size, kind in kinds.items()]
    stops.append((cheapest, "cheapest", f"★ {t('size.mark_cheapest', size=cheapest)}"))
    return [{"size": size, "kind": kind, "text": text} for size, kind, text in sorted(stops)]
