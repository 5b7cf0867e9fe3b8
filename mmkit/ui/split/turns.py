"""The editor of a conversation. The URL holds it as `turns`, `role1`, `turn1`, `role2` and so on."""

import streamlit as st

from mmkit import limits
from mmkit.tokenizer.chat import ROLES
from mmkit.ui import controls, session, url
from mmkit.ui.text import md, t
from mmkit.ui.token_view.view import set_text, text_box

Turn = tuple[str, str]  # a role and what it says
_OPENING = ("한글은 누가 만들었어?", "세종대왕이 만들었습니다.")


def edit_turns() -> list[Turn]:
    count = controls.chosen("turns", range(1, limits.MAX_CHAT_TURNS + 1), len(_OPENING))
    turns, removed = [], None
    for place in range(1, count + 1):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            turns.append(_edit_turn(place))
            if st.button(
                md("split.remove_turn"),
                key=f"split-remove-{place}",
                icon=":material/close:",
                type="tertiary",
                disabled=count == 1,
            ):
                removed = place
    if st.button(md("split.add_turn"), icon=":material/add:", disabled=count == limits.MAX_CHAT_TURNS):
        _replace(turns, [*turns, ("assistant" if turns[-1][0] == "user" else "user", "")])
    if removed:
        _replace(turns, turns[: removed - 1] + turns[removed:])
    return turns


def _usual(place: int) -> Turn:
    """The turn at this place, counted from 1, when the URL says nothing about it."""
    return "user" if place % 2 else "assistant", _OPENING[place - 1] if place <= len(_OPENING) else ""


def _edit_turn(place: int) -> Turn:
    usual_role, usual_text = _usual(place)
    label = "collapsed" if session.presenting() else "visible"
    role = controls.selectbox(
        md("split.role"), f"role{place}", ROLES, usual_role, width=150, label_visibility=label
    )
    text = text_box(
        f"split-turn-{place}",
        usual_text,
        label=t("split.turn", place=place),
        rows=1,
        max_chars=session.workspace().rights.typed_chars // limits.MAX_CHAT_TURNS,
        url_param=f"turn{place}",
    )
    return role, text


def _replace(old: list[Turn], new: list[Turn]) -> None:
    """Show another conversation. This runs after the boxes are drawn, so that it has the last keystroke."""
    url.put("turns", len(new), len(_OPENING))
    for place, (role, text) in enumerate(new, 1):
        url.put(f"role{place}", role, _usual(place)[0])
        if place > len(old) or text != old[place - 1][1]:
            set_text(f"split-turn-{place}", text)
    for name in ("role", "turn"):
        url.put(f"{name}{len(new) + 1}", None)
    st.rerun()
