"""Choosing the parallel text of the Languages page: NTREX, the built-in pairs, or the user's table."""

import hashlib
from pathlib import Path

import streamlit as st

from mmkit.i18n import msg
from mmkit.languages.parallel_text import NTREX_FILES
from mmkit.languages.task import TextChoice, download_ntrex
from mmkit.store import pinned
from mmkit.store.atomic import write_bytes
from mmkit.store.paths import user_path
from mmkit.ui import controls, jobs, session, url
from mmkit.ui.text import escape, md, notice, t

_KINDS = ("ntrex", "built_in", "table")
_UPLOADS = "languages/uploads"


def pick_kind() -> str:
    """The default is NTREX once it has been downloaded, and the built-in pairs until then."""
    usual = "ntrex" if pinned.on_disk(NTREX_FILES) else "built_in"
    labels = {kind: md(f"parity.choose_{kind}") for kind in _KINDS}
    return controls.segmented(
        md("parity.choose_text"),
        "text",
        _KINDS,
        usual,
        format_func=labels.__getitem__,
        help=md("parity.choose_help"),
    )


def text_choice(kind: str) -> TextChoice | None:
    """Draws whatever this kind of text still needs. Returns None until the user has given a table."""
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
    download = jobs.Action("ntrex", download_ntrex, workspace=session.workspace())

    def start() -> None:
        url.put("text", None)  # NTREX becomes the default once it is here
        download.start()

    with st.container(horizontal=True, vertical_alignment="center"):
        notice(msg("parity.not_here"))
        megabytes = sum(file.size_bytes for file in NTREX_FILES) / 1e6
        label = md("parity.download", megabytes=megabytes)
        st.button(label, icon=":material/download:", disabled=download.running, on_click=start)
    download.result()


def _own_table() -> TextChoice | None:
    """Only the URL says which table is in use. The uploader is emptied after each file, so it never names another."""
    table_id = url.get("table", "")
    path = _table_named(table_id)
    is_upload = path is not None and path.is_relative_to(session.workspace().uploads)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        upload_key = f"languages-upload-{st.session_state.get(_UPLOADS, 0)}"
        st.file_uploader(
            md("parity.upload"),
            key=upload_key,
            max_upload_size=session.upload_limit_mib(),
            on_change=_take_upload,
            args=(upload_key,),
        )
        if session.workspace().rights.server_paths:
            typed, hint = str(path) if path and not is_upload else "", t("parity.path_hint")
            key = session.showing("languages-path", typed)
            st.text_input(
                md("parity.path"), typed, key=key, placeholder=hint, on_change=_take_path, args=(key,)
            )
        encoding = controls.text(
            md("parity.encoding"), "encoding", placeholder=t("parity.encoding_hint"), max_chars=30, width=140
        )
    if path and is_upload:
        st.button(
            escape(path.name),
            icon=":material/close:",
            help=md("parity.drop_table"),
            on_click=_use_table,
            args=(None,),
        )
    if path:
        return TextChoice(table=path, encoding=encoding.strip() or None)
    notice(msg("parity.table_gone" if table_id else "parity.table_help"))
    return None


def _table_named(table_id: str) -> Path | None:
    """The URL names a table by an id, so that a link can open only what this person has given before."""
    workspace = session.workspace()
    tables = {_id_of(path): path for path in workspace.uploads.glob("*/*")}
    if workspace.rights.server_paths:
        tables |= {note.name: Path(note.read_text("utf-8")) for note in _typed_paths().glob("[!.]*")}
    return tables.get(table_id)


def _id_of(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


def _typed_paths() -> Path:
    """A folder with one small file for each path that the owner has typed, named by the path's id."""
    return session.workspace().cache / "parallel-tables"


def _take_upload(key: str) -> None:
    if upload := st.session_state.get(key):
        _use_table(session.store_upload(upload))
        st.session_state[_UPLOADS] = st.session_state.get(_UPLOADS, 0) + 1


def _take_path(key: str) -> None:
    typed = st.session_state[key].strip().strip('"')  # Windows' "Copy as path" adds quotation marks
    path = user_path(typed) if typed else None
    if path:
        write_bytes(_typed_paths() / _id_of(path), str(path).encode())
    _use_table(path)


def _use_table(path: Path | None) -> None:
    url.put("table", _id_of(path) if path else None)
    for name in ("encoding", "language", "pair"):  # these belong to the table before
        url.put(name, None)
