"""The download button of a tokenizer, with the same choice of formats as `mm convert`."""

import streamlit as st

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.store.archive import zip_bytes
from mmkit.store.workspace import safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.convert import converted_files
from mmkit.tokenizer.formats.files import folder_files
from mmkit.ui import jobs, session
from mmkit.ui.text import md, notice, show_findings

_ENDINGS = {"folder": ".zip", "json": ".json", "tiktoken": "-tiktoken.zip", "gguf": ".gguf"}


def tokenizer_download(tokenizer: Tokenizer, key: str) -> None:
    """The file is made from `tokenizer` itself, so it is whole even if the saved folder has gone since."""
    with st.popover(md("convert.download"), icon=":material/download:", key=f"{key}/download"):
        _choice(tokenizer, key)


@st.fragment
def _choice(tokenizer: Tokenizer, key: str) -> None:
    labels = {name: md(f"convert.format_{name}") for name in _ENDINGS}
    chosen = st.radio(md("convert.format"), labels, format_func=labels.__getitem__, key=f"{key}/format")
    if tokenizer.name not in session.tokenizer_names():
        notice(msg("train.gone", name=tokenizer.name), "warning")
    stem = safe_name(tokenizer.name.rpartition("/")[2])
    content, notes = None, list[Message]()
    try:
        # Converting comes before the click, so that a refusal can be shown. The default costs nothing until then.
        if chosen != "folder":
            content, notes = jobs.inline(_converted, tokenizer=tokenizer, stem=stem, file_format=chosen)
    except InputError as error:
        notice(error.message, "warning")
        return
    show_findings(notes)
    st.download_button(
        md("convert.save_file", file=stem + _ENDINGS[chosen]),
        content or (lambda: zip_bytes(folder_files(tokenizer).items())),
        stem + _ENDINGS[chosen],
        "application/octet-stream",
        key=f"{key}/save",
        type="primary",
    )


def _converted(tokenizer: Tokenizer, stem: str, file_format: str) -> tuple[bytes, list[Message]]:
    if file_format == "json":
        return tokenizer.source.encode(), []
    files, notes = converted_files(tokenizer, f"{stem}.{file_format}", list(Corpus().texts("val")))
    return zip_bytes(files.items()) if len(files) > 1 else next(iter(files.values())), notes
