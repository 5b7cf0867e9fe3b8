"""Size: what a larger vocabulary buys and what it costs, with a button that saves a size."""

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.model.config import CONTEXT_TOKENS
from mmkit.size.study import LARGEST_SIZE
from mmkit.size.sweep import checked_sizes
from mmkit.training.sizes import parse_tokens
from mmkit.ui import assets, controls, folds, session
from mmkit.ui.model_picker import pick_model
from mmkit.ui.size import panels
from mmkit.ui.size.saving import save_button, saved_notice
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
    with st.container(key="size-scene"):  # stage.css lays these three out
        slider, picker, columns = (st.container(key=f"size-{name}") for name in ("track", "model", "columns"))
    with picker:
        model = pick_model()
    with st.container(horizontal=True, vertical_alignment="center"):
        saving = st.container(width="content")
        context_tokens, largest = _options()
    with columns:
        if (loaded := panels.load_study(largest)) is None:
            return
        study, prepared = loaded
        scene = Scene(
            study,
            prepared.reference,
            prepared.korean,
            model,
            context_tokens,
            session.language(),
            session.presenting(),
        )
        stage(scene, headline, slider)
    with warnings:
        show_findings(prepared.findings)
    with saving:
        save_button(study)
    saved_notice(study)
    folds.folded(md("size.more"), "more", lambda: _tabs(scene), holds=("view", "korean", "korean_size"))


def _tabs(scene: Scene) -> None:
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


_page()
