"""The form that brings in a tokenizer: from a list of well-known ones, by path or Hub id, or by upload."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.store.paths import user_path
from mmkit.store.workspace import safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import read_uploads
from mmkit.tokenizer.formats.patterns import PATTERNS
from mmkit.tokenizer.formats.table import USUAL_NAMES
from mmkit.tokenizer.hub import id_in_url
from mmkit.tokenizer.load import is_minimind, load_tokenizer, well_known
from mmkit.ui import session
from mmkit.ui.text import md, notice, t

_UPLOADED = "uploaded"  # the name of an upload whose files have the same names in every model
_WIDTH_PX = 520  # enough for a model's name beside its Hub id


def add_tokenizer(key: str, on_added: Callable[[str], None]) -> None:
    rights = session.workspace().rights
    with st.form(f"{key}/form", clear_on_submit=True, border=False, width=_WIDTH_PX):
        chosen = _choose_well_known() if rights.downloads else None
        typed = ""
        if rights.server_paths:
            typed = st.text_input(
                md("adding.path_or_id"),
                placeholder="openai-community/gpt2",
                help=md("adding.path_or_id_help"),
            )
        uploads = st.file_uploader(
            md("adding.upload"),
            accept_multiple_files=True,
            help=md("adding.upload_help"),
            max_upload_size=min(session.upload_limit_mib(), limits.MAX_TOKENIZER_BYTES // 2**20),
        )
        pattern = st.selectbox(
            md("adding.pattern"),
            list(PATTERNS),
            index=None,
            placeholder=t("adding.pattern_automatic"),
            help=md("adding.pattern_help"),
            accept_new_options=True,
        )
        if not st.form_submit_button(md("adding.load"), type="primary"):
            return
    typed = typed.strip().strip("\"'")  # a path that was copied from a file manager has quotes
    try:
        if (given := sum(map(bool, (chosen, typed, uploads)))) != 1:
            raise InputError("adding.one_at_a_time" if given else "adding.nothing_given")
        with st.spinner(md("adding.loading")):
            if uploads:
                tokenizer = read_uploads([(upload.name, upload.getvalue()) for upload in uploads], pattern)
                ref = _keep(tokenizer, _short_name(Path(_UPLOADED, tokenizer.name)))
            else:
                ref = _from_text(chosen or id_in_url(typed), pattern)
    except InputError as error:
        notice(error.message, "error")
        return
    on_added(ref)
    st.session_state["toast"] = t("adding.added", name=ref)
    st.rerun()


def _choose_well_known() -> str | None:
    titles = {
        entry.ref: t("adding.needs_login", title=entry.title) if entry.needs_login else entry.title
        for entry in well_known()
    }
    return st.selectbox(
        md("adding.well_known"),
        list(titles),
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
