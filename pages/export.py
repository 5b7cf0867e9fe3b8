"""Export: the lab's artifacts and the students' handout in one click each, a preview, and grading."""

from dataclasses import replace

import streamlit as st

from mmkit.lab.data import MAX_DATA_BYTES, is_small
from mmkit.lab.tasks import ExportRequest, preview
from mmkit.ui import assets, controls, jobs, session
from mmkit.ui.export import delivery, grading
from mmkit.ui.export.preview import show_preview
from mmkit.ui.text import header, lead, md, notice

header("shell.page_export", "export.question")
assets.style(delivery.__file__, "export.css")
corpus, borrowed = session.corpus(), session.borrowed()
shown = ExportRequest(corpus, borrowed.name, (borrowed.sha256, session.tokenizer(session.ours()).sha256))

summary = st.container()
with st.container(horizontal=True, vertical_alignment="center"):
    delivery.button(delivery.EXPORT, type="primary", icon=":material/download:")
    data_help = md("export.with_data_help", megabytes=MAX_DATA_BYTES // 10**6)
    data = controls.toggle(
        md("export.with_data"), "data", is_small(corpus), widget=st.checkbox, help=data_help
    )
    st.space("stretch")
    delivery.button(delivery.HANDOUT, icon=":material/school:", help=md("export.handout_help"))
with st.container(key="export-status"):
    notes = delivery.follow(delivery.EXPORT, replace(shown, data=data))
    notes += delivery.follow(delivery.HANDOUT, replace(shown, checksums=(borrowed.sha256,)))
    below = st.container()

with summary:
    found = jobs.computed(preview, order=shown, workspace=session.workspace())
    if found:
        lead(found.headline)
        for warning in found.warnings:
            notice(warning, "warning")
with below:
    for warning in notes:
        if not (found and warning in found.warnings):
            notice(warning, "warning")

preview_tab, check_tab = controls.tabs(
    "tab", {name: md(f"export.tab_{name}") for name in ("preview", "check")}
)
if found and preview_tab.open:
    with preview_tab:
        show_preview(found)
if check_tab.open:
    with check_tab:
        grading.draw()
