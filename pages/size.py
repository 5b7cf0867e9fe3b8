"""Size: what a larger vocabulary buys and what it costs, with a button that saves a size."""

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.model.config import CONTEXT_TOKENS
from mmkit.size.study import LARGEST_SIZE, SizeStudy
from mmkit.size.sweep import checked_sizes
from mmkit.training.sizes import parse_tokens
from mmkit.ui import assets, controls, session
from mmkit.ui.downloads import tokenizer_download
from mmkit.ui.model_picker import pick_model
from mmkit.ui.size import panels
from mmkit.ui.size.slider import choice
from mmkit.ui.size.stage import Scene, stage
from mmkit.ui.text import md, notice, show_findings

_TABS = {
    "cost": panels.cost_panel,
    "text": panels.text_panel,
    "korean": panels.korean_share_panel,
    "recipes": panels.recipes_panel,
}


def _page() -> None:
    assets.style(panels.__file__, "stage.css")
    warnings, headline = st.container(key="size-warnings"), st.container(key="size-lead")
    slider, picker = st.container(key="size-controls").columns(
        [2, 1], gap="medium", vertical_alignment="center"
    )
    columns, actions = st.container(), st.container(horizontal=True, vertical_alignment="center")
    saving = st.container()
    with picker:
        model = pick_model()
    with actions:
        save = st.button(md("size.save"), icon=":material/save:", help=md("size.save_help"))
        context_tokens, largest = _options()
    with columns:
        if (loaded := panels.load_study(largest)) is None:
            return
        study, reference, findings = loaded
        scene = Scene(study, reference, model, context_tokens, session.language(), session.presenting())
        stage(scene, headline, slider)
    with warnings:
        show_findings(findings)
    with saving:
        _save(scene.study, save)
    tabs = controls.tabs("view", {name: md(f"size.tab_{name}") for name in _TABS})
    for tab, panel in zip(tabs, _TABS.values(), strict=True):
        if tab.open:
            with tab:
                panel(scene)


def _options() -> tuple[int, int]:
    with st.popover(md("size.options"), icon=":material/tune:"):
        context_tokens = controls.number(
            md("size.context_tokens"), "context", CONTEXT_TOKENS, 1, limits.MAX_CONTEXT_TOKENS, step=256
        )
        typed = controls.text(md("size.largest"), "largest", str(LARGEST_SIZE), help=md("size.largest_help"))
    try:
        return context_tokens, checked_sizes([parse_tokens(typed)])[0]
    except InputError as error:
        notice(error.message, "error")
        return context_tokens, LARGEST_SIZE


def _save(study: SizeStudy, asked: bool) -> None:
    if asked:
        tokenizer = study.tokenizer_at(choice().size(study.curve), session.corpus())
        st.session_state["size/saved"] = session.keep(tokenizer, tokenizer.name)
        st.rerun()  # the sidebar lists tokenizers too
    if (name := st.session_state.get("size/saved")) in session.tokenizer_names():
        with st.container(horizontal=True, vertical_alignment="center"):
            notice(msg("size.saved", name=name), "success")
            tokenizer_download(session.tokenizer(name), "size-saved")


_page()
