"""Choosing tokenizers, the same way on every page."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import BUILT_IN, BYTES, MINIMIND
from mmkit.ui import controls, session, url
from mmkit.ui.adding import add_form, finish_adding, pending_download
from mmkit.ui.text import md, notice, t

_DIGITS = 8


def pick_tokenizers(
    key: str,
    default: Sequence[str],
    limit: int = 4,
    *,
    url_param: str | None = None,
    label: str | None = None,
    within: DeltaGenerator | None = None,
    labelled: bool = True,
) -> list[Tokenizer]:
    """Up to `limit` tokenizers. The choice follows `default` until the user, or the URL, makes another.

    The URL holds it under `url_param`, or else under `key`. The picker is drawn `within` a menu, if one is
    given, while its warnings stay on the page.
    """
    name, names = url_param or key, session.tokenizer_names()
    default_names = _present(default, names)[:limit]
    chosen, problems = _choice(name, default_names, names, limit)
    with (within or st).container(horizontal=True, vertical_alignment="bottom"):
        refs = controls.tied(
            st.multiselect,
            *(name, chosen, default_names, label or md("pickers.tokenizers"), names),
            max_selections=limit,
            select_all=False,
            wrap=True,
            label_visibility="visible" if labelled else "collapsed",
            on_change=lambda: _forget_link(name),
            placeholder=t("pickers.choose"),
        )

        def add(added: str) -> None:
            url.put(name, [*[ref for ref in refs if ref != added][: limit - 1], added], default_names)
            _forget_link(name)

        _add_button(key, refs)
    finish_adding(key, add)
    return _loaded(name, refs, problems)


def pick_tokenizer(
    key: str, default: str, *, url_param: str | None = None, label: str | None = None
) -> Tokenizer:
    name, names = url_param or key, session.tokenizer_names()
    default_names = _present([default, session.borrowed().name, BYTES], names)[0]
    chosen, problems = _choice(name, [default_names], names, 1)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = label or md("pickers.tokenizer")
        ref = controls.tied(
            st.selectbox,
            *(name, (chosen or [default_names])[0], default_names, label, names),
            on_change=lambda: _forget_link(name),
        )

        def add(added: str) -> None:
            url.put(name, added, default_names)
            _forget_link(name)

        _add_button(key, [ref])
    finish_adding(key, add)
    return (_loaded(name, [ref], problems) or [session.borrowed()])[0]


def name_in_url(name: str, tokenizers: Sequence[Tokenizer]) -> None:
    """Name the tokenizers on screen in the URL, and warn of those that a link's sender had with another vocabulary.

    Beside `tok=talk` stands `tok_vocab=talk:1a2b3c4d`, the start of the SHA-256 of its tokenizer.json. The built-in
    ones are the same everywhere and need none.
    """
    sent = dict(text.rpartition(":")[::2] for text in url.get_all(f"{name}_vocab") or ())
    here = {each.name: each.sha256[:_DIGITS] for each in tokenizers if each.name not in BUILT_IN}
    for ref, digits in here.items():
        if sent.get(ref, digits) != digits:
            notice(msg("pickers.other_vocabulary", name=ref), "warning")
    url.spell_out(name, [tokenizer.name for tokenizer in tokenizers] or [""])
    url.spell_out(f"{name}_vocab", [f"{ref}:{digits}" for ref, digits in here.items()])


def _forget_link(name: str) -> None:
    """Once visitors choose for themselves, what a link's sender had no longer matters."""
    url.put(f"{name}_vocab", None)


def _present(refs: Sequence[str], names: Sequence[str]) -> list[str]:
    """Those of `refs` that can be picked now, with "bytes" in place of a missing MiniMind."""
    replaced = (BYTES if ref == MINIMIND and ref not in names else ref for ref in refs)
    return [ref for ref in dict.fromkeys(replaced) if ref in names]


def _choice(
    name: str, default_names: list[str], names: Sequence[str], limit: int
) -> tuple[list[str], list[Message]]:
    """What the URL asks for, and a sentence for whatever of it cannot be shown.

    A link picks only among `names`, so following one never reads a path or starts a download.
    """
    if (
        url.get_all(name) == default_names
    ):  # a reload has spelt the default out, and it is to stay the default
        url.put(name, None)
    if (given := url.get_all(name)) is None:
        return default_names, []
    asked = [ref for ref in dict.fromkeys(given) if ref]
    present = _present(asked, names)
    missing = [ref for ref in asked if ref not in names and ref != MINIMIND]
    problems = [msg("pickers.not_here", name=ref[:200]) for ref in missing[:limit]]
    if present[limit:]:
        problems.append(msg("pickers.too_many", limit=limit, names=", ".join(present[limit:])))
    return present[:limit] if present or not asked else default_names, problems


def _add_button(key: str, refs: Sequence[str]) -> None:
    # The popover closes when its key changes: once a tokenizer is added, or its download starts.
    with st.popover(
        md("pickers.add"), icon=":material/add:", key=f"{key}/add/{hash((*refs, pending_download(key)))}"
    ):
        add_form(key)


def _loaded(name: str, refs: Sequence[str], problems: Sequence[Message]) -> list[Tokenizer]:
    for problem in problems:
        notice(problem, "warning")
    tokenizers = []
    for ref in refs:
        try:
            tokenizers.append(session.tokenizer(ref))
        except InputError as error:
            notice(error.message, "error")
    name_in_url(name, tokenizers)
    return tokenizers
