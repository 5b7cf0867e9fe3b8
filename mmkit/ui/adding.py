"""The form that brings in a tokenizer: by upload, by path or from the Hugging Face Hub."""

from collections.abc import Callable, Sequence
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from mmkit import limits
from mmkit.errors import InputError
from mmkit.store.paths import user_path
from mmkit.store.workspace import safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import parse_tokenizer
from mmkit.tokenizer.load import is_minimind, load_tokenizer
from mmkit.ui import session
from mmkit.ui.text import md, notice, t


def add_tokenizer(key: str, on_added: Callable[[str], None]) -> None:
    guest = session.workspace().guest
    with st.form(f"{key}/form", clear_on_submit=True, border=False):
        uploads = st.file_uploader(
            md("pickers.upload"),
            type="json",
            accept_multiple_files=True,
            help=md("pickers.upload_help"),
            max_upload_size=min(session.upload_limit_mib(), limits.MAX_TOKENIZER_BYTES // 2**20),
        )
        typed = "" if guest else st.text_input(md("pickers.path_or_id"), placeholder="openai-community/gpt2")
        if not st.form_submit_button(md("pickers.load"), type="primary"):
            return
    try:
        with st.spinner(md("pickers.loading")):
            ref = _from_uploads(uploads) if uploads else _from_text(typed.strip().strip('"'))
    except InputError as error:
        notice(error.message, "error")
        return
    on_added(ref)
    st.session_state["toast"] = t("pickers.added", name=ref)
    st.rerun()


def _keep(tokenizer: Tokenizer, name: str) -> str:
    tokenizer = tokenizer.changed(info={**tokenizer.info, "brought_in": True})
    return session.keep(tokenizer, "minimind-copy" if is_minimind(tokenizer) else safe_name(name))


def _from_uploads(uploads: Sequence[UploadedFile]) -> str:
    configs = [upload for upload in uploads if "tokenizer_config" in upload.name]
    files = [upload for upload in uploads if upload not in configs]
    if len(files) != 1 or len(configs) > 1:
        raise InputError("pickers.one_tokenizer")
    tokenizer = parse_tokenizer(
        files[0].name, files[0].getvalue(), configs[0].getvalue() if configs else None
    )
    stem = Path(files[0].name).stem
    return _keep(tokenizer, "uploaded" if stem == "tokenizer" else stem)


def _from_text(ref: str) -> str:
    if not ref:
        raise InputError("pickers.nothing_given")
    tokenizer = load_tokenizer(ref, workspace=session.workspace())
    if ref in session.tokenizer_names():
        return ref
    # A file is copied into the workspace, where it has a short name and outlives its path.
    path = user_path(ref).resolve()
    return _keep(
        tokenizer, path.parent.name if path.name == "tokenizer.json" else path.name.removesuffix(".json")
    )
