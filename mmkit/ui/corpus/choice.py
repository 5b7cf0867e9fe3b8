"""Choosing a corpus. A choice is read first, and replaces the corpus in use only if that succeeds."""

import streamlit as st

from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.report import Trial, try_corpus
from mmkit.i18n import msg
from mmkit.ui import jobs, session, url
from mmkit.ui.corpus.files import FORM, Own, files_form, read_own, write_own
from mmkit.ui.corpus.reading import reading_panel
from mmkit.ui.text import escape, md, notice, t

_BUILT_IN_CHOICE = "corpus/built_in_choice"


def choose_corpus() -> Trial | None:
    """Draws the choice of corpora. Returns the report on the corpus in use, or None while it is being read."""
    own = read_own()
    sample, public, mine = st.columns(3, border=True)
    with sample:
        _describe("sample", md("corpus_page.blurb_sample"))
        _use_button(Corpus(), md("corpus_page.use_sample"))
    with public:
        _describe(open_korean.NAME, md("corpus_page.blurb_open"))
        _open_korean_button()
    with mine:
        is_open = _own_card(own)
    with st.container():  # these containers are always there, so that what follows keeps its place
        if is_open:
            files_form(own.corpus)
    panel, state = st.container(), st.container()
    choice = _choice(own)
    with state:
        trial = _tried(choice)
    with panel:
        if trial and trial.error:
            notice(trial.error, "warning")
        if own.corpus and own.corpus == (choice or session.corpus()):
            reading_panel(own.corpus, trial)
    return None if choice else trial


def follow_choice() -> None:
    """On any other page, go on reading a corpus that was chosen, and use it as soon as it has been read."""
    if (choice := _choice(read_own())) and (trial := _tried(choice)) and trial.error:
        notice(trial.error, "warning")


def _choice(own: Own) -> Corpus | None:
    """The corpus that is to replace the one in use."""
    return (own.corpus if own.is_pending else None) or st.session_state.get(_BUILT_IN_CHOICE)


def _tried(choice: Corpus | None) -> Trial | None:
    trial = jobs.computed(
        try_corpus, corpus=choice or session.corpus(), download=session.workspace().rights.downloads
    )
    if choice and trial and trial.report:
        _adopt(choice)
    if choice:
        notice(msg("corpus_page.still_using", name=session.corpus().name))
    return trial


def _describe(title: str, blurb: str) -> None:
    with st.container(height="stretch", gap="xxsmall"):
        st.markdown(f"**{escape(title)}**")
        st.caption(blurb)


def _own_card(own: Own) -> bool:
    """Returns whether the form for new files is open."""
    in_use = not session.corpus().is_built_in
    _describe(t("corpus_page.own_in_use" if in_use else "corpus_page.own"), md("corpus_page.blurb_own"))
    if own.corpus and not in_use and not own.is_pending:
        _use_button(own.corpus, md("corpus_page.use_again", name=own.corpus.name))
    is_open = url.get(FORM, False, url.parse_switch)
    st.button(
        md("corpus_page.close" if is_open else "corpus_page.choose_files"),
        key="corpus/own",
        icon=":material/expand_less:" if is_open else ":material/upload_file:",
        on_click=url.put,
        args=(FORM, not is_open, False),
        width="stretch",
    )
    return is_open


def _propose(corpus: Corpus) -> None:
    own = read_own().corpus
    if own:
        write_own(own, is_pending=not corpus.is_built_in)
    st.session_state[_BUILT_IN_CHOICE] = corpus if corpus.is_built_in else None


def _adopt(corpus: Corpus) -> None:
    if corpus.name != session.corpus().name:
        st.session_state["toast"] = t("corpus_page.now_using", name=corpus.name)
    session.use_corpus(corpus)
    if not corpus.is_built_in:
        write_own(corpus, is_pending=False)
    st.session_state[_BUILT_IN_CHOICE] = None
    st.rerun()


def _use_button(corpus: Corpus, label: str, *, is_barred: bool = False) -> None:
    # While another choice cannot be read, the button of the corpus in use is the way to give that choice up.
    in_use = (
        session.corpus() == corpus
        and not read_own().is_pending
        and not st.session_state.get(_BUILT_IN_CHOICE)
    )
    st.button(
        md("corpus_page.in_use") if in_use else label,
        key=f"corpus/use_{corpus.name if corpus.is_built_in else 'own'}",
        icon=":material/check:" if in_use else None,
        disabled=in_use or is_barred,
        on_click=_propose,
        args=(corpus,),
        width="stretch",
    )


def _open_korean_button() -> None:
    corpus = Corpus(open_korean.NAME)
    if open_korean.is_on_disk():
        _use_button(corpus, md("corpus_page.use_open"))
    elif not session.workspace().rights.downloads:
        _use_button(corpus, md("corpus_page.not_fetched"), is_barred=True)
    else:
        megabytes = sum(file.size_bytes for file in open_korean.pinned_files()) / 1e6
        _use_button(corpus, md("corpus_page.download", megabytes=megabytes))
