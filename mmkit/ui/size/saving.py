"""Saving the size that the slider shows as a tokenizer."""

from dataclasses import replace

import streamlit as st

from mmkit.i18n import msg
from mmkit.size.study import SizeStudy
from mmkit.ui import assets, session
from mmkit.ui.downloads import tokenizer_download
from mmkit.ui.size.slider import choice
from mmkit.ui.text import notice, t

_BUTTON, _SAVED = "size-save", "size/saved"
_button = assets.component("size_save", __file__, "saving.js")


def save_button(study: SizeStudy) -> None:
    """The click brings its size with it, because the slider can move on before the click arrives."""

    def save() -> None:
        clicked = replace(choice())
        clicked.take(str(st.session_state[_BUTTON].get("asked")))
        tokenizer = study.tokenizer_at(clicked.size(study.curve), session.corpus())
        name = session.keep(tokenizer, tokenizer.name)
        st.session_state[_SAVED] = name, tokenizer.sha256, study.tokenizer.sha256
        if tokenizer.vocab_size != choice().size(study.curve):  # the notice will be out of sight
            st.session_state["toast"] = t("size.saved", name=name)

    data = {"label": t("size.save"), "help": t("size.save_help")}
    _button(key=_BUTTON, data=data, on_asked_change=save, width="content")


def saved_notice(study: SizeStudy) -> None:
    """Offer the tokenizer that was saved last, for as long as it is the one on screen."""
    name, saved_sha256, study_sha256 = st.session_state.get(_SAVED, (None, None, None))
    with st.container(horizontal=True, vertical_alignment="center", key="size-saved"):
        if study_sha256 != study.tokenizer.sha256 or name not in session.tokenizer_names():
            return
        if (tokenizer := session.tokenizer(name)).sha256 != saved_sha256:
            return
        # A step of the slider runs no script, so a style hides the notice at every other size.
        elsewhere = f'body:not(:has(.size-slider[data-size="{tokenizer.vocab_size}"]))'
        st.html(f"<style>{elsewhere} {assets.area('size-saved')} {{ display: none }}</style>")
        notice(msg("size.saved", name=name), "success")
        tokenizer_download(tokenizer, "size-download")
