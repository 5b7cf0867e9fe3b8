"""The Split page on a conversation: the tokens of each chat template, and which of them a fine-tuning loss counts."""

from collections.abc import Sequence

import streamlit as st

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.split_summary import headline, notices
from mmkit.tokenizer.chat import Chat, render_chat, reply_mask
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.spans import Split
from mmkit.ui import session, url
from mmkit.ui.split.options import Display
from mmkit.ui.split.turns import edit_turns
from mmkit.ui.text import notice
from mmkit.ui.token_view.view import token_view


@url.fragment
def chat_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    """Rows are aligned by character, so only tokenizers whose templates write the same text share a frame."""
    turns = edit_turns()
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
