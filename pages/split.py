"""Split: how is what I type cut, by several tokenizers at once?"""

import streamlit as st

from mmkit.i18n import msg
from mmkit.tokenizer.saved import OURS
from mmkit.ui import session
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.split.chat_mode import chat_mode
from mmkit.ui.split.ids_mode import ids_mode
from mmkit.ui.split.text_mode import display_options, text_mode
from mmkit.ui.text import header, md, notice

MODES = {"text": text_mode, "chat": chat_mode, "ids": ids_mode}

header("split.title", "split.question")
choosing, switching = st.columns([5, 3], vertical_alignment="bottom", gap="small")
with choosing:
    usual = [session.borrowed().name, OURS, session.ours()]
    tokenizers = pick_tokenizers("split-tokenizers", usual, url_param="tok")
with switching, st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
    mode = st.segmented_control(
        md("split.mode"),
        MODES,
        default="text",
        required=True,
        format_func={name: md(f"split.mode_{name}") for name in MODES}.__getitem__,
        key="split-mode",
        label_visibility="collapsed",
        persist_state="session",
    )
    display = display_options()

if tokenizers:
    MODES[mode](tokenizers, display)
else:
    notice(msg("split.pick_one"))
