"""Choosing tokenizers and models, the same way on every page."""

from collections.abc import Callable, Sequence

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.model.config import MINIMIND3, SMALL, MiniMindConfig
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import BYTES, MINIMIND
from mmkit.ui import session
from mmkit.ui.adding import add_tokenizer
from mmkit.ui.text import md, notice, t

MODELS = {"MiniMind-3": MINIMIND3, "SMALL": SMALL}


def pick_tokenizers(
    key: str,
    default: Sequence[str],
    limit: int = 4,
    *,
    url_param: str | None = None,
    label: str | None = None,
) -> list[Tokenizer]:
    """Up to `limit` tokenizers. The choice follows `default` until the user, or the address, makes another."""
    names, chosen = _choice(key, default, url_param)
    widget = session.showing(key, chosen[:limit])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        refs = st.multiselect(
            label or md("pickers.tokenizers"),
            names,
            key=widget,
            max_selections=limit,
            select_all=False,
            wrap=True,
            placeholder=t("pickers.choose"),
            on_change=lambda: _remember(key, st.session_state[widget]),
        )
        _add_button(key, lambda ref: _remember(key, [*[r for r in refs if r != ref][: limit - 1], ref]))
    return _loaded(refs, url_param)


def pick_tokenizer(
    key: str, default: str, *, url_param: str | None = None, label: str | None = None
) -> Tokenizer:
    names, chosen = _choice(key, [default], url_param)
    widget = session.showing(key, chosen[0] if chosen else session.borrowed().name)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ref = st.selectbox(
            label or md("pickers.tokenizer"),
            names,
            key=widget,
            on_change=lambda: _remember(key, [st.session_state[widget]]),
        )
        _add_button(key, lambda added: _remember(key, [added]))
    return (_loaded([ref], url_param) or [session.borrowed()])[0]


def _remember(key: str, refs: Sequence[str]) -> None:
    st.session_state[f"{key}/chosen"] = list(refs)


def _choice(key: str, default: Sequence[str], url_param: str | None) -> tuple[list[str], list[str]]:
    """The names on offer, and the chosen ones among them."""
    names = session.tokenizer_names()
    arriving = session.widget_key(key) not in st.session_state
    if url_param and arriving and (asked := st.query_params.get_all(url_param)):
        _remember(key, asked)
        # A link picks only among what is here: following one never reads a path or starts a download.
        for ref in asked:
            if ref not in names and ref != MINIMIND:
                notice(msg("pickers.not_here", name=ref[:200]), "warning")
    chosen = st.session_state.get(f"{key}/chosen", default)
    present = [BYTES if ref == MINIMIND and ref not in names else ref for ref in chosen]
    present = [ref for ref in dict.fromkeys(present) if ref in names]
    if chosen and not present:
        present = [ref for ref in dict.fromkeys(default) if ref in names]
    return names, present


def _add_button(key: str, on_added: Callable[[str], None]) -> None:
    with st.popover(
        md("pickers.add"), icon=":material/add:", key=f"{session.widget_key(key)}/add"
    ):  # a new choice closes it
        add_tokenizer(key, on_added)


def _loaded(refs: Sequence[str], url_param: str | None) -> list[Tokenizer]:
    if url_param and st.query_params.get_all(url_param) != list(refs):
        st.query_params[url_param] = list(refs)
    tokenizers = []
    for ref in refs:
        try:
            tokenizers.append(session.tokenizer(ref))
        except InputError as error:
            notice(error.message, "error")
    return tokenizers


def pick_model(key: str, default: str = "MiniMind-3") -> tuple[str, MiniMindConfig]:
    """A model's label and dimensions: MiniMind-3, SMALL, or the user's own."""
    options = [*MODELS, "own"]
    own = t("pickers.own_model")
    choice = st.selectbox(
        md("pickers.model"),
        options,
        options.index(default),
        format_func=lambda option: own if option == "own" else option,
        key=key,
        help=md("pickers.model_help"),
        persist_state="session",
    )
    return (choice, MODELS[choice]) if choice in MODELS else (own, own_model())


def own_model() -> MiniMindConfig:
    """Inputs for the user's own dimensions, which are the same on every page."""
    fields = {
        "hidden_size": (512, limits.MAX_HIDDEN_SIZE),
        "num_hidden_layers": (8, limits.MAX_LAYERS),
        "num_attention_heads": (8, limits.MAX_HIDDEN_SIZE),
        "num_key_value_heads": (2, limits.MAX_HIDDEN_SIZE),
    }
    with st.container(horizontal=True):
        values = {
            name: st.number_input(
                md(f"pickers.field_{name}"), 1, largest, usual, key=f"own-{name}", persist_state="session"
            )
            for name, (usual, largest) in fields.items()
        }
    return MiniMindConfig(**values)
