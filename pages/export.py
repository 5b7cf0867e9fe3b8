"""Export: the lab's artifacts and the students' handout in one click each, a preview, and grading."""

import streamlit as st

from mmkit.i18n import msg
from mmkit.lab.export import preview_of
from mmkit.store.workspace import may_export
from mmkit.ui import assets, controls, jobs, session
from mmkit.ui.export import delivery, grading
from mmkit.ui.export.preview import show_preview
from mmkit.ui.text import lead, md, notice, show_findings

assets.style(delivery.__file__, "export.css")
corpus, is_allowed = session.corpus(), may_export(session.workspace())

summary = st.container()
with st.container(horizontal=True, vertical_alignment="center"):
    delivery.button("export", type="primary", icon=":material/download:", disabled=not is_allowed)
    data_help = md("export.with_data_help")
    data = controls.toggle(
        md("export.with_data"), "data", corpus.is_built_in, widget=st.checkbox, help=data_help
    )
    st.space("stretch")
    delivery.button("handout", icon=":material/school:", help=md("export.handout_help"))
with st.container(key="export-status"):
    findings = delivery.follow("export", data=data, is_allowed=is_allowed)
    findings += delivery.follow("handout", data=data or corpus.is_built_in)
    below = st.container()

with summary:
    found = None
    if is_allowed:
        found = jobs.computed(
            preview_of,
            depends_on=session.tokenizer(session.ours()),
            corpus=corpus,
            borrowed=session.borrowed(),
            workspace=session.workspace(),
        )
    else:
        notice(msg("export.switched_off"))
    if found:
        lead(found.headline)
        show_findings(found.findings)
with below:
    show_findings(finding for finding in findings if not (found and finding in found.findings))

if not is_allowed:
    grading.draw()
else:
    labels = {name: md(f"export.tab_{name}") for name in ("preview", "check")}
    preview_tab, check_tab = controls.tabs("tab", labels)
    if found and preview_tab.open:
        with preview_tab:
            show_preview(found)
    if check_tab.open:
        with check_tab:
            grading.draw()
