"""Adapt: teach a pretrained model its new Korean tokens. Only the app's owner has this page."""

import streamlit as st

from mmkit.adaptation.outcome import read_adaptation
from mmkit.i18n import msg
from mmkit.ui import jobs, session
from mmkit.ui.adaptation import form, view
from mmkit.ui.adaptation.tasks import adapt_in_workspace, adapted_names, folder_of
from mmkit.ui.text import header, lead, md, notice

SLOT = "adapt"

header("adaptation.title", "adaptation.question")
view.style()
workspace, corpus = session.workspace(), session.corpus()
choices = form.draw()
folder = folder_of(workspace, choices["name"])
adaptation = read_adaptation(folder)

with st.container(horizontal=True, vertical_alignment="center"):
    label = md("adaptation.go_on" if adaptation else "adaptation.start")
    if st.button(
        label, type="primary", icon=":material/play_arrow:", key="adapt", disabled=jobs.running(SLOT)
    ):
        jobs.start(SLOT, adapt_in_workspace, corpus=corpus, workspace=workspace, **choices)
        st.rerun()  # so that the button is drawn disabled
    st.page_link("pages/corpus.py", label=md("adaptation.choose_corpus"), icon=":material/library_books:")

with st.container():
    is_running = jobs.running(SLOT)
    jobs.panel(SLOT, live=view.live)

if not is_running:
    if adaptation := read_adaptation(folder):  # the job may have ended since the button was drawn
        view.result(adaptation, folder)
    else:
        lead(msg("adaptation.what_happens"))
        if corpus.is_built_in and corpus.name == "sample":
            notice(msg("adaptation.small_sample"))
    if others := [name for name in adapted_names(workspace) if name != folder.name]:
        view.others(others)
