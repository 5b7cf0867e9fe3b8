"""Choosing the parallel text of the Languages page: NTREX, the built-in pairs, or the user's table."""

import streamlit as st

from mmkit.i18n import msg
from mmkit.languages.parallel_text import NTREX_FILES
from mmkit.languages.task import TextChoice, download_ntrex
from mmkit.store import pinned
from mmkit.store.paths import user_path
from mmkit.ui import jobs, session
from mmkit.ui.text import md, notice, t

_KINDS = ("ntrex", "built_in", "table")
_SLOT, _TABLE = "ntrex", "languages-table"


def pick_kind() -> str:
    """NTREX once it is here. The choice follows that until the user makes another."""
    usual = "ntrex" if pinned.on_disk(NTREX_FILES) else "built_in"
    st.session_state["languages-kind"] = st.session_state.get("languages-chosen", usual)
    labels = {kind: md(f"parity.choose_{kind}") for kind in _KINDS}
    return (
        st.segmented_control(
            md("parity.choose_text"),
            _KINDS,
            format_func=labels.__getitem__,
            key="languages-kind",
            required=True,
            help=md("parity.choose_help"),
            on_change=lambda: st.session_state.update(
                {"languages-chosen": st.session_state["languages-kind"]}
            ),
        )
        or usual
    )


def text_choice(kind: str) -> TextChoice | None:
    """Draws whatever this kind of text still needs. None until the user has given a table."""
    if kind == "table":
        return _own_table()
    if not pinned.on_disk(NTREX_FILES):
        _offer_download()
        return TextChoice(built_in=True)
    return TextChoice(built_in=kind == "built_in")


def _offer_download() -> None:
    if not session.workspace().rights.downloads:
        notice(msg("parity.ask_presenter"))
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(msg("parity.not_here"))
        megabytes = sum(file.size_bytes for file in NTREX_FILES) / 1e6
        label = md("parity.download", megabytes=megabytes)
        st.button(label, icon=":material/download:", disabled=jobs.running(_SLOT), on_click=_download)
    jobs.panel(_SLOT)


def _download() -> None:
    st.session_state.pop("languages-chosen", None)
    jobs.start(_SLOT, download_ntrex, workspace=session.workspace())


def _own_table() -> TextChoice | None:
    with st.container(horizontal=True):
        st.file_uploader(
            md("parity.upload"),
            key="languages-upload",
            max_upload_size=session.upload_limit_mib(),
            on_change=_take_upload,
        )
        if session.workspace().rights.server_paths:
            st.text_input(
                md("parity.path"),
                key="languages-path",
                placeholder=t("parity.path_hint"),
                on_change=_take_path,
            )
    if path := st.session_state.get(_TABLE):
        return TextChoice.of_table(path)
    notice(msg("parity.table_help"))
    return None


def _take_upload() -> None:
    upload = st.session_state["languages-upload"]
    st.session_state[_TABLE] = session.store_upload(upload) if upload else None


def _take_path() -> None:
    typed = st.session_state["languages-path"].strip().strip('"')  # Windows' "Copy as path" adds the marks
    st.session_state[_TABLE] = user_path(typed) if typed else None
