"""Choosing the model whose parameters and compute are counted, the same way on every page.

The URL holds a loaded model's whole shape. So a link shows the same figures anywhere, and following one
never reads a path or starts a download.
"""

from collections.abc import Callable

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.model.config import LARGEST, MINIMIND3, MODELS, MiniMindConfig
from mmkit.model.pretrained import (
    Model,
    ModelShape,
    find_model,
    model_name,
    parse_shape,
    shape_from_text,
    shape_text,
)
from mmkit.ui import controls, session, url
from mmkit.ui.text import md, notice, t

_USUAL, _OWN = "MiniMind-3", "own"
_DIMENSIONS = {"hidden_size": 512, "num_hidden_layers": 8, "num_attention_heads": 8, "num_key_value_heads": 2}


def pick_model(on_loaded: Callable[[str], None] | None = None) -> Model:
    """MiniMind-3, SMALL, a MiniMind with typed dimensions, or a model from its config.json.

    `on_loaded` is given the folder or Hub id of a model that the user has just loaded.
    """
    loaded = url.get("shape", None, shape_from_text)
    labels = {name: name for name in MODELS} | {_OWN: t("model.own_dimensions")}
    if loaded:
        labels["loaded"] = loaded.name
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        choice = controls.selectbox(
            md("model.label"), "model", labels, _USUAL, format_func=labels.__getitem__, help=md("model.help")
        )
        # The shape is part of the key, so that loading a model closes the popover.
        with st.popover(md("model.load"), icon=":material/add:", key=f"model/load/{hash(loaded)}"):
            _load_form(on_loaded)
    if choice == _OWN:
        return _typed_dimensions()
    return loaded if loaded and choice not in MODELS else MODELS[choice]


def _typed_dimensions() -> MiniMindConfig:
    with st.container(horizontal=True, gap="xsmall", key="model-dimensions"):
        values = {
            name: controls.number(md(f"model.field_{name}"), name, usual, 1, LARGEST[name])
            for name, usual in _DIMENSIONS.items()
        }
    try:
        return MiniMindConfig(**values)
    except InputError as error:  # dimensions are often impossible halfway through an edit
        notice(msg("model.meanwhile", cause=error.message, name=_USUAL), "error")
        return MINIMIND3


def _load_form(on_loaded: Callable[[str], None] | None) -> None:
    rights = session.workspace().rights
    with st.form("model/form", clear_on_submit=True, border=False):
        most_mib = limits.MAX_MODEL_CONFIG_BYTES // 2**20
        upload = st.file_uploader(md("model.upload"), type="json", max_upload_size=most_mib)
        typed = ""
        if rights.server_paths or rights.downloads:
            typed = st.text_input(md("model.path_or_id"), placeholder="HuggingFaceTB/SmolLM2-135M")
        if not st.form_submit_button(md("model.load_it"), type="primary"):
            return
    try:
        with st.spinner(md("model.loading")):
            model = parse_shape(upload.getvalue(), upload.name) if upload else _from_text(typed)
            if on_loaded and isinstance(model, ModelShape) and model.location:
                on_loaded(model.location)
    except InputError as error:
        notice(error.message, "error")
        return
    if isinstance(model, ModelShape):
        url.put("shape", shape_text(model))
    url.put("model", "loaded" if isinstance(model, ModelShape) else model_name(model), _USUAL)
    st.rerun()


def _from_text(typed: str) -> Model:
    if not (ref := typed.strip().strip('"')):
        raise InputError("model.nothing_given")
    return find_model(ref, session.workspace())
