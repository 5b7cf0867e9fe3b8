"""Languages: what the same sentences cost in Korean, English and others."""

import streamlit as st

from mmkit.i18n import msg
from mmkit.languages.task import run_parity
from mmkit.ui import jobs, session
from mmkit.ui.languages import result_view, text_choice
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import notice

left, right = st.columns([3, 2], gap="medium")
with left:
    usual = [session.borrowed().name, session.ours()]
    tokenizers = pick_tokenizers("languages-tokenizers", usual, url_param="tok")
with right:
    kind = text_choice.pick_kind()
with st.container():
    choice = text_choice.text_choice(kind)

if not tokenizers:
    notice(msg("parity.no_tokenizer"))
elif choice and (
    result := jobs.computed(
        run_parity,
        quick=choice.is_quick(tokenizers),
        tokenizers=tokenizers,
        choice=choice,
        workspace=session.workspace(),
    )
):
    result_view.show(result, tokenizers)
