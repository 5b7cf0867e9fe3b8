"""The form that brings in a tokenizer: from a list of well-known ones, by path or Hub id, or by upload."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.jobs.tasks import download_tokenizer
from mmkit.store.paths import user_path
from mmkit.store.workspace import safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import read_uploads
from mmkit.tokenizer.formats.patterns import PATTERNS
from mmkit.tokenizer.formats.table import USUAL_NAMES
from mmkit.tokenizer.hub import id_in_url, is_hub_id
from mmkit.tokenizer.load import is_minimind, load_tokenizer, well_known
from mmkit.ui import jobs, session
from mmkit.ui.text import md, notice, t

_UPLOADED = "uploaded"  # the name of an upload whose files have the same names in every model
_WIDTH_PX = 520  # enough for a model's name beside its Hub id


@dataclass(frozen=True)
class _Request:
    """A submitted form. It is kept until it has been carried out, since a click elsewhere stops the run."""

    ref: str
    uploads: list[tuple[str, bytes]]
    pattern: str | None
    downloads: bool
    asked_at: float  # so that asking again does not meet the last attempt's error


def add_form(key: str) -> None:
    """Draw the form, usually in a popover. `finish_adding` must follow it on the page."""
    rights = session.workspace().rights
    with st.form(f"{key}/form", clear_on_submit=True, border=False, width=_WIDTH_PX):
        if rights.downloads:
            _choose_well_known(f"{key}/well_known")
        if rights.server_paths:
            st.text_input(
                md("adding.path_or_id"),
                key=f"{key}/typed",
                placeholder="openai-community/gpt2",
                help=md("adding.path_or_id_help"),
            )
        st.file_uploader(
            md("adding.upload"),
            key=f"{key}/uploads",
            accept_multiple_files=True,
            help=md("adding.upload_help"),
            max_upload_size=min(session.upload_limit_mib(), limits.MAX_TOKENIZER_BYTES // 2**20),
        )
        st.selectbox(
            md("adding.pattern"),
            list(PATTERNS),
            key=f"{key}/pattern",
            index=None,
            placeholder=t("adding.pattern_automatic"),
            help=md("adding.pattern_help"),
            accept_new_options=True,
        )
        st.form_submit_button(md("adding.load"), type="primary", on_click=_submit, args=(key,))
    if error := st.session_state.pop(f"{key}/error", None):
        notice(error, "error")


def _submit(key: str) -> None:
    chosen, typed, uploads, pattern = (
        st.session_state.get(f"{key}/{name}") for name in ("well_known", "typed", "uploads", "pattern")
    )
    typed = (typed or "").strip().strip("\"'")  # a path that was copied from a file manager has quotes
    if (given := sum(map(bool, (chosen, typed, uploads)))) != 1:
        st.session_state[f"{key}/error"] = msg("adding.one_at_a_time" if given else "adding.nothing_given")
        return
    ref, files = chosen or id_in_url(typed), [(upload.name, upload.getvalue()) for upload in uploads or ()]
    is_here = ref in session.tokenizer_names() or os.path.exists(user_path(ref.partition("@")[0]))  # noqa: PTH110
    downloads = is_hub_id(ref) and not is_here
    st.session_state[f"{key}/request"] = _Request(ref, files, pattern, downloads, time.time())


def pending_download(key: str) -> float | None:
    """When the download that this form is waiting for was asked for."""
    request = st.session_state.get(f"{key}/request")
    return request.asked_at if request and request.downloads else None


def finish_adding(key: str, on_added: Callable[[str], None]) -> None:
    """Carry out the form's request. A download is a job, whose progress or error is drawn here."""
    if (request := st.session_state.get(f"{key}/request")) is None:
        return
    if request.downloads:
        arguments = {"ref": request.ref, "pattern": request.pattern, "workspace": session.workspace()}
        with st.container(horizontal=True, vertical_alignment="center"):
            if not jobs.computed(download_tokenizer, depends_on=request.asked_at, **arguments):
                st.button(
                    md("adding.give_up"),
                    key=f"{key}/give_up",
                    on_click=st.session_state.pop,
                    args=(f"{key}/request", None),
                )
                return
        session.refresh()  # the list of tokenizers has grown
    try:
        with explained(), st.spinner(md("adding.loading")):
            if request.uploads:
                tokenizer = read_uploads(request.uploads, request.pattern)
                ref = _keep(tokenizer, _short_name(Path(_UPLOADED, tokenizer.name)))
            else:
                ref = _from_text(request.ref, request.pattern)
        on_added(ref)
        st.session_state["toast"] = t("adding.added", name=ref)
    except InputError as error:
        st.session_state[f"{key}/error"] = error.message
    del st.session_state[f"{key}/request"]
    st.rerun()


def _choose_well_known(key: str) -> None:
    titles = {
        entry.ref: t("adding.needs_login", title=entry.title) if entry.needs_login else entry.title
        for entry in well_known()
    }
    st.selectbox(
        md("adding.well_known"),
        list(titles),
        key=key,
        index=None,
        format_func=lambda ref: f"{titles[ref]} · {ref}",
        placeholder=t("adding.search"),
        help=md("adding.well_known_help"),
    )


def _from_text(ref: str, pattern: str | None) -> str:
    tokenizer = load_tokenizer(ref, pattern=pattern, workspace=session.workspace())
    if ref in session.tokenizer_names() and not pattern:
        return ref
    # A file is copied into the workspace, where it has a short name and stays if the original is moved.
    return _keep(tokenizer, _short_name(user_path(ref).absolute()))


def _short_name(path: Path) -> str:
    """A file that has the same name in every model is called after its folder."""
    if path.name.lower() in (*USUAL_NAMES, "merges.txt"):
        return path.parent.name
    return path.name if path.is_dir() else Path(path.name.partition("@")[0]).stem


def _keep(tokenizer: Tokenizer, name: str) -> str:
    tokenizer = tokenizer.changed(info={**tokenizer.info, "brought_in": True})
    is_nameless_copy = is_minimind(tokenizer) and name in (_UPLOADED, "model", "minimind")
    return session.keep(tokenizer, "minimind-copy" if is_nameless_copy else safe_name(name))
