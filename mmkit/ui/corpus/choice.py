"""Choosing a corpus. A choice is read first, and replaces the corpus in use only if that succeeds."""

from dataclasses import replace

import streamlit as st

from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.trial import Trial, try_corpus
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.ui import jobs, session
from mmkit.ui.text import escape, md, notice, t

_CANDIDATE, _FORM_IS_OPEN = "corpus/candidate", "corpus/form_is_open"


def tried(corpus: Corpus) -> Trial | None:
    return jobs.computed(try_corpus, corpus=corpus, download=session.workspace().rights.downloads)


def choose_corpus() -> None:
    sample, public, own = st.columns(3, border=True)
    with sample:
        _describe("sample", md("corpus_page.blurb_sample"))
        _use_button(Corpus(), md("corpus_page.use_sample"))
    with public:
        _describe(open_korean.NAME, md("corpus_page.blurb_open"))
        _open_korean_button()
    with own:
        title = "corpus_page.own" if session.corpus().is_built_in else "corpus_page.own_in_use"
        _describe(t(title), md("corpus_page.blurb_own"))
        is_open = st.session_state.get(_FORM_IS_OPEN, False)
        st.button(
            md("corpus_page.close" if is_open else "corpus_page.choose_files"),
            key="corpus/own",
            icon=":material/expand_less:" if is_open else ":material/upload_file:",
            on_click=_show_form,
            args=(not is_open,),
            width="stretch",
        )
    if is_open:
        _files_form()
    with st.container():  # always there, so that the report below keeps its place
        if candidate := st.session_state.get(_CANDIDATE):
            _try(candidate)


def _describe(title: str, blurb: str) -> None:
    with st.container(height="stretch", gap="xxsmall"):
        st.markdown(f"**{escape(title)}**")
        st.caption(blurb)


def _show_form(is_open: bool) -> None:
    st.session_state.update({_FORM_IS_OPEN: is_open, _CANDIDATE: None})


def _propose(corpus: Corpus) -> None:
    st.session_state[_CANDIDATE] = corpus


def _use_button(corpus: Corpus, label: str, *, is_barred: bool = False) -> None:
    in_use = session.corpus() == corpus
    st.button(
        md("corpus_page.in_use") if in_use else label,
        key=f"corpus/{corpus.name}",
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


def _files_form() -> None:
    current = session.corpus()
    with st.form("corpus/files"):
        given = {}
        for side, column in zip(("train", "val"), st.columns(2), strict=True):
            with column:
                uploads = st.file_uploader(
                    md(f"corpus_page.upload_{side}"),
                    key=f"corpus/upload_{side}",
                    accept_multiple_files=True,
                    help=md(f"corpus_page.help_{side}"),
                    max_upload_size=session.upload_limit_mib(),
                )
                given[side] = uploads, _typed_path(side) if session.workspace().rights.server_paths else ""
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            field = st.text_input(
                md("corpus_page.field"),
                key="corpus/field",
                placeholder="text",
                help=md("corpus_page.help_field"),
                width=220,
            )
            skip_bad = st.checkbox(
                md("corpus_page.skip_bad"), current.skip_bad, help=md("corpus_page.help_skip_bad")
            )
            raw = st.checkbox(md("corpus_page.raw"), current.raw, help=md("corpus_page.help_raw"))
        if not st.form_submit_button(md("corpus_page.use_files"), type="primary"):
            return
    earlier = st.session_state.pop(_CANDIDATE, None)
    try:
        train, val = (
            tuple(str(session.store_upload(upload)) for upload in uploads) or tuple(filter(None, [path]))
            for uploads, path in given.values()
        )
    except InputError as error:
        notice(error.message, "error")
        return
    if train:
        chosen = earlier.field if earlier and earlier.train == train else None  # from the offer of columns
        _propose(Corpus(train=train, val=val, field=field.strip() or chosen, raw=raw, skip_bad=skip_bad))
    elif current.train:  # the form changes the options or the validation files of the corpus in use
        _propose(
            replace(
                current,
                val=val or current.val,
                field=field.strip() or current.field,
                raw=raw,
                skip_bad=skip_bad,
            )
        )
    else:
        notice(msg("corpus_page.nothing_given"), "error")


def _typed_path(side: str) -> str:
    typed = st.text_input(
        md(f"corpus_page.path_{side}"),
        key=f"corpus/path_{side}",
        placeholder=f"data/{side}/*.jsonl",
        persist_state="session",
    )
    return typed.strip().strip('"')  # Windows copies a path with quotation marks


def _try(candidate: Corpus) -> None:
    trial = tried(candidate) if candidate != session.corpus() else None
    if candidate == session.corpus() or (trial and trial.report):
        session.use_corpus(candidate)
        _show_form(False)
        st.session_state["toast"] = t("corpus_page.now_using", name=candidate.name)
        st.rerun()
    if trial:
        _column_choice(candidate, trial)
    st.caption(md("corpus_page.still_using", name=session.corpus().name))


def _column_choice(candidate: Corpus, trial: Trial) -> None:
    file = trial.fault.params["file"] if trial.fault else candidate.name
    if candidate.field:
        notice(msg("corpus_page.lacks_column", file=file, field=candidate.field), "warning")
    else:
        notice(msg("corpus_page.which_column", file=file))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.selectbox(md("corpus_page.field"), trial.columns, key="corpus/column", width=320)
        if st.button(md("corpus_page.use_column"), type="primary"):
            _propose(replace(candidate, field=column))
            st.rerun()
