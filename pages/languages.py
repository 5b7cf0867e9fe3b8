"""Languages: what the same sentences cost in Korean, English and others."""

import streamlit as st

from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.languages.task import keep_parity, run_parity
from mmkit.ui import jobs, session
from mmkit.ui.languages import result_view, text_choice
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import header, notice

header("shell.page_languages", "parity.question")
left, right = st.columns([3, 2], gap="medium")
with left:
    tokenizers = pick_tokenizers("languages-tokenizers", [session.borrowed().name, session.ours()])
with right:
    kind = text_choice.pick_kind()
with st.container():
    choice = text_choice.text_choice(kind)

if not tokenizers:
    notice(msg("parity.no_tokenizer"))
elif choice:
    refs = [tokenizer.name for tokenizer in tokenizers]
    if result := jobs.computed(run_parity, refs=refs, choice=choice, workspace=session.workspace()):
        result_view.overview(result)
        result_view.closer_look(result, tokenizers)
        result_view.all_figures(result)
        try:
            keep_parity(session.workspace(), result)
        except InputError as error:
            notice(msg("parity.not_kept", cause=error.message), "warning")
