"""The parts of a page that are folded away. The URL says which are open."""

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from mmkit.ui import controls, url


def fold(label: str, name: str, default: bool = False, *, holds: Iterable[str] = ()) -> Any:
    """An expander that stays open. `holds` names the values of its controls, since a link that sets one opens it."""
    if url.get_all(name) is None and any(url.get_all(held) for held in holds):
        url.put(name, True)
    return controls.tied(st.expander, name, url.get(name, default, url.parse_switch), None, label)


def folded(
    label: str, name: str, draw: Callable[[], None], default: bool = False, *, holds: Iterable[str] = ()
) -> None:
    """A fold whose content is computed and sent only while it is open."""
    if (place := fold(label, name, default, holds=holds)).open:
        with place:
            draw()
