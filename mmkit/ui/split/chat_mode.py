"""The Split page on a conversation: its ChatML tokens, and which of them a fine-tuning loss counts."""

from collections.abc import Sequence

import streamlit as st

from mmkit import limits
from mmkit.i18n import Message, msg
from mmkit.measure.split_summary import headline, notices
from mmkit.tokenizer.chat import ROLES, chatml, loss_mask
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.spans import Split, split
from mmkit.ui.split.text_mode import Display
from mmkit.ui.text import md, t
from mmkit.ui.token_view.view import text_box, token_view

_OPENING = {0: "한글은 누가 만들었어?", 1: "세종대왕이 만들었습니다."}


def _turns() -> dict[int, str]:
    """Each turn's role, by a number that is never reused, since the browser keeps a box's text by its key."""
    return st.session_state.setdefault("split-turns", {0: "user", 1: "assistant"})


def _add_turn() -> None:
    turns = _turns()
    number = st.session_state["split-last-turn"] = st.session_state.get("split-last-turn", 1) + 1
    turns[number] = "assistant" if [*turns.values()][-1] == "user" else "user"


def _remove_turn(number: int) -> None:
    if len(_turns()) > 1:
        _turns().pop(number, None)
        st.session_state.pop(f"split-turn-{number}:kept", None)


def _edit_turn(place: int, number: int) -> tuple[str, str]:
    turns = _turns()
    with st.container(horizontal=True, vertical_alignment="bottom", key=f"split-row-{number}"):
        st.session_state.setdefault(f"split-role-{number}", turns[number])
        turns[number] = st.selectbox(md("split.role"), ROLES, key=f"split-role-{number}", width=150)
        content = text_box(
            f"split-turn-{number}",
            _OPENING.get(number, ""),
            label=t("split.turn", place=place),
            rows=1,
            max_chars=limits.MAX_TYPED_CHARS // limits.MAX_CHAT_TURNS,
        )
        st.button(
            md("split.remove_turn"),
            key=f"split-remove-{number}",
            icon=":material/close:",
            type="tertiary",
            disabled=len(turns) == 1,
            on_click=_remove_turn,
            args=(number,),
        )
    return turns[number], content


@st.fragment
def chat_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    text = chatml([_edit_turn(place, number) for place, number in enumerate(_turns(), 1)])
    full = len(_turns()) >= limits.MAX_CHAT_TURNS
    st.button(md("split.add_turn"), icon=":material/add:", disabled=full, on_click=_add_turn)
    splits = [split(tokenizer, text, max_span_chars=limits.MAX_DRAWN_CHARS) for tokenizer in tokenizers]
    masks = [loss_mask(tokenizer, cut.ids) for tokenizer, cut in zip(tokenizers, splits, strict=True)]
    unmarked = ", ".join(cut.name for cut, mask in zip(splits, masks, strict=True) if mask is None)
    token_view(
        splits,
        key="split-chat-view",
        headline=_loss_headline(splits, masks),
        notices=[msg("split.no_markers", names=unmarked)] * bool(unmarked) + notices(splits),
        show_ids=display.show_ids,
        whitespace=display.whitespace,
        loss_masks=masks,
        compact=True,
    )


def _loss_headline(splits: Sequence[Split], masks: Sequence[list[bool] | None]) -> Message:
    for cut, mask in zip(splits, masks, strict=True):
        if mask is not None:
            key = "split.loss" if any(mask) else "split.no_loss"
            return msg(key, name=cut.name, counted=sum(mask), tokens=len(mask), share=sum(mask) / len(mask))
    return headline(splits)
