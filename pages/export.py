"""Export: a preview of each artifact, and the button."""

from functools import partial

import streamlit as st

from mmkit.i18n import msg
from mmkit.lab.export import MAX_DATA_BYTES, export_to_workspace, preview
from mmkit.store.archive import zip_bytes
from mmkit.ui import jobs, session
from mmkit.ui.export.preview import show_preview
from mmkit.ui.text import header, lead, md, notice

SLOT = "export"

header("shell.page_export", "export.question")
workspace = session.workspace()
inputs = {"corpus": session.corpus(), "borrowed": session.borrowed().name, "workspace": workspace}

with st.container():
    if found := jobs.computed(preview, **inputs):
        lead(found.headline)
        for warning in found.warnings:
            notice(warning, "warning")

with st.container(horizontal=True, vertical_alignment="center"):
    clicked = st.button(
        md("export.button"),
        type="primary",
        icon=":material/inventory_2:",
        key="export",
        disabled=jobs.running(SLOT),
    )
    download = st.container(width="content")
    small = found is None or found.corpus_bytes <= MAX_DATA_BYTES
    data = st.checkbox(
        md("export.with_data"), small, help=md("export.with_data_help", megabytes=MAX_DATA_BYTES // 10**6)
    )
if clicked:
    jobs.start(SLOT, export_to_workspace, data=data if found else None, **inputs)

with st.container():
    done = jobs.panel(SLOT)
    # An export of another corpus or tokenizer is never offered as this one.
    if (
        done
        and (done.corpus, done.borrowed) == (inputs["corpus"], inputs["borrowed"])
        and done.folder.is_dir()
    ):
        download.download_button(
            md("export.download"),
            partial(zip_bytes, done.folder, done.files),
            "artifacts.zip",
            "application/zip",
            on_click="ignore",
            icon=":material/download:",
        )
        key = "export.done" if workspace.rights.server_paths else "export.done_guest"
        notice(msg(key, count=len(done.files), folder=done.folder), "success")
        for warning in done.warnings:
            if found is None or warning not in found.warnings:
                notice(warning, "warning")

if found:
    show_preview(found)
