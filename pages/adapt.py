"""Adapt: teach a pretrained model its new Korean tokens. Only the app's owner has this page."""

import streamlit as st

from mmkit.adaptation.outcome import read_adaptation
from mmkit.i18n import msg
from mmkit.ui import jobs, session
from mmkit.ui.adaptation import form, view
from mmkit.ui.adaptation.tasks import adapt_in_workspace, adapted_folders, folder_of
from mmkit.ui.text import header, lead, md, notice

SLOT = "adapt"

header("adaptation.title", "adaptation.question")
view.style()
workspace, corpus = session.workspace(), session.corpus()
choices = form.draw()
folder = folder_of(workspace, choices["name"])
adaptation = read_adaptation(folder)
is_done = adaptation is not None and adaptation.is_done(choices["minutes"], choices["prompt"])
if st.session_state.get("adapt/choices", choices) != choices and not jobs.running(SLOT):
    jobs.dismiss(SLOT)  # a fault belongs to the choices that caused it
st.session_state["adapt/choices"] = choices

with st.container(horizontal=True, vertical_alignment="center"):
    label = md("adaptation.go_on" if adaptation else "adaptation.start")
    blocked = is_done or jobs.running(SLOT)
    if st.button(label, type="primary", icon=":material/play_arrow:", key="adapt", disabled=blocked):
        jobs.start(SLOT, adapt_in_workspace, corpus=corpus, workspace=workspace, **choices)
        st.rerun()  # so that the button is drawn disabled
    st.page_link("pages/corpus.py", label=md("adaptation.choose_corpus"), icon=":material/library_books:")
    if is_done:
        st.caption(md("adaptation.time_spent"))

with st.container():
    is_running = jobs.running(SLOT)
    jobs.panel(SLOT, live=view.live)

if not is_running:
    if adaptation := read_adaptation(folder):  # the job may have ended since the button was drawn
        if not adaptation.looks_like(choices["model"], corpus.name, choices["add"]):
            view.name_taken(adaptation, folder)
        view.result(adaptation, folder)
    else:
        lead(msg("adaptation.what_happens"))
        if corpus.is_built_in and corpus.name == "sample":
            notice(msg("adaptation.small_sample"))
    if others := [each for each in adapted_folders(workspace) if each != folder]:
        view.others(others)
