"""The Split page on a conversation: its editor, each chat template's tokens, and which of them a loss counts.

The URL holds the conversation as `turns`, `role1`, `turn1`, `role2` and so on.
"""

from collections.abc import Sequence

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.split_summary import headline, notices
from mmkit.tokenizer.chat import ROLES, Chat, render_chat, reply_mask
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.spans import Split
from mmkit.ui import controls, session, url
from mmkit.ui.split.options import Display
from mmkit.ui.text import md, notice, t
from mmkit.ui.token_view.view import set_text, text_box, token_view

Turn = tuple[str, str]  # a role and what it says
_OPENING = ("한글은 누가 만들었어?", "세종대왕이 만들었습니다.")


@url.fragment
def chat_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    """Rows are aligned by character, so only tokenizers whose templates write the same text share a frame."""
    turns = _edit_turns()
    by_text: dict[str, dict[Tokenizer, Chat]] = {}
    with st.container():  # always there, so that the frames below keep their place
        for tokenizer in tokenizers:
            try:
                chat = render_chat(tokenizer, turns)
                by_text.setdefault(chat.text, {})[tokenizer] = chat
            except InputError as error:
                notice(error.message, "warning")
    for place, chats in enumerate(by_text.values()):
        with st.container(border=len(by_text) > 1 and not session.presenting()):
            _frame(place, chats, display)


def _frame(place: int, chats: dict[Tokenizer, Chat], display: Display) -> None:
    splits, masks, remarks = [], [], dict[str, list[str]]()
    for tokenizer, chat in chats.items():
        splits.append(display.split(tokenizer, chat.text))
        masks.append(reply_mask(tokenizer, chat, literal_special=display.literal_special))
        remarks.setdefault(_remark(chat, masks[-1]), []).append(tokenizer.name)
    stage = session.presenting() and place == 0  # only the first frame can fill the first screen
    token_view(
        splits,
        key=f"split-chat-view-{place}",
        headline=_loss_headline(splits, masks),
        notices=[msg(key, names=", ".join(names)) for key, names in remarks.items()] + notices(splits),
        show_ids=display.show_ids,
        whitespace=display.whitespace,
        loss_masks=masks,
        compact=not stage,
        stage=stage,
    )


def _remark(chat: Chat, mask: list[bool] | None) -> str:
    """The key of the sentence that says which template was used."""
    if chat.own_template:
        return "split.own_template"
    return "split.no_markers" if mask is None else "split.chatml"


def _loss_headline(splits: Sequence[Split], masks: Sequence[list[bool] | None]) -> Message:
    for cut, mask in zip(splits, masks, strict=True):
        if mask:
            key = "split.loss" if any(mask) else "split.no_loss"
            return msg(key, name=cut.name, counted=sum(mask), tokens=len(mask), share=sum(mask) / len(mask))
    return headline(splits)


def _edit_turns() -> list[Turn]:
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


def _default_turn(place: int) -> Turn:
    """The turn at this place, counted from 1, when the URL says nothing about it."""
    return "user" if place % 2 else "assistant", _OPENING[place - 1] if place <= len(_OPENING) else ""


def _edit_turn(place: int) -> Turn:
    default_role, default_text = _default_turn(place)
    label = "collapsed" if session.presenting() else "visible"
    role = controls.selectbox(
        md("split.role"), f"role{place}", ROLES, default_role, width=150, label_visibility=label
    )
    text = text_box(
        f"split-turn-{place}",
        default_text,
        label=t("split.turn", place=place),
        rows=1,
        max_chars=session.workspace().rights.typed_chars // limits.MAX_CHAT_TURNS,
        url_param=f"turn{place}",
    )
    return role, text


def _replace(old: list[Turn], new: list[Turn]) -> None:
    """Show `new` in place of `old`. Call it after the boxes are drawn, so that `old` includes the last keystroke."""
    url.put("turns", len(new), len(_OPENING))
    for place, (role, text) in enumerate(new, 1):
        url.put(f"role{place}", role, _default_turn(place)[0])
        if place > len(old) or text != old[place - 1][1]:
            set_text(f"split-turn-{place}", text)
    for name in ("role", "turn"):
        url.put(f"{name}{len(new) + 1}", None)
    st.rerun()
