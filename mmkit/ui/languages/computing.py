"""Gets the Languages page its result, and stores that result when the user asks."""

from collections.abc import Sequence

import streamlit as st

from mmkit.languages.parity import Parity
from mmkit.languages.task import TextChoice, instant_parity, is_kept, keep_parity, run_parity
from mmkit.store.guests import check_room
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import jobs, session
from mmkit.ui.text import md

_instant = st.cache_resource(
    max_entries=32,
    ttl=600,
    show_spinner=False,
    hash_funcs={Tokenizer: lambda tokenizer: (tokenizer.name, tokenizer.sha256), TextChoice: repr},
)(instant_parity)


def result(tokenizers: Sequence[Tokenizer], choice: TextChoice) -> Parity | None:
    """None while a job is counting, whose progress is then drawn here."""
    refs = [tokenizer.name for tokenizer in tokenizers]
    return _instant(tokenizers, choice) or jobs.computed(
        run_parity, refs=refs, choice=choice, workspace=session.workspace()
    )


def keep_button(result: Parity, tokenizers: Sequence[Tokenizer]) -> None:
    def keep() -> None:
        check_room(session.workspace())
        keep_parity(session.workspace(), result, tokenizers)

    kept = is_kept(session.workspace(), result, tokenizers)
    st.button(
        md("parity.kept" if kept else "parity.keep"),
        key="languages-keep",
        icon=":material/check:" if kept else ":material/bookmark_add:",
        help=md("parity.keep_help"),
        disabled=kept,
        on_click=keep,
    )
