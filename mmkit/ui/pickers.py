"""Choosing tokenizers, the same way on every page."""

from collections.abc import Callable, Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import BYTES, MINIMIND
from mmkit.ui import controls, session, url
from mmkit.ui.adding import add_tokenizer
from mmkit.ui.text import md, notice, t


def pick_tokenizers(
    key: str,
    default: Sequence[str],
    limit: int = 4,
    *,
    url_param: str | None = None,
    label: str | None = None,
    within: DeltaGenerator | None = None,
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
            placeholder=t("pickers.choose"),
        )

        def add(added: str) -> None:
            url.put(name, [*[ref for ref in refs if ref != added][: limit - 1], added], default_names)

        _add_button(key, refs, add)
    return _loaded(refs, problems)


def pick_tokenizer(
    key: str, default: str, *, url_param: str | None = None, label: str | None = None
) -> Tokenizer:
    name, names = url_param or key, session.tokenizer_names()
    default_names = _present([default, session.borrowed().name, BYTES], names)[0]
    chosen, problems = _choice(name, [default_names], names, 1)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = label or md("pickers.tokenizer")
        ref = controls.tied(st.selectbox, name, (chosen or [default_names])[0], default_names, label, names)
        _add_button(key, [ref], lambda added: url.put(name, added, default_names))
    return (_loaded([ref], problems) or [session.borrowed()])[0]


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
    if (given := url.get_all(name)) is None:
        return default_names, []
    asked = [ref for ref in dict.fromkeys(given) if ref]
    present = _present(asked, names)
    missing = [ref for ref in asked if ref not in names and ref != MINIMIND]
    problems = [msg("pickers.not_here", name=ref[:200]) for ref in missing[:limit]]
    if present[limit:]:
        problems.append(msg("pickers.too_many", limit=limit, names=", ".join(present[limit:])))
    return present[:limit] if present or not asked else default_names, problems


def _add_button(key: str, refs: Sequence[str], on_added: Callable[[str], None]) -> None:
    # The choice is part of the key, so that adding a tokenizer closes the popover.
    with st.popover(md("pickers.add"), icon=":material/add:", key=f"{key}/add/{hash(tuple(refs))}"):
        add_tokenizer(key, on_added)


def _loaded(refs: Sequence[str], problems: Sequence[Message]) -> list[Tokenizer]:
    for problem in problems:
        notice(problem, "warning")
    tokenizers = []
    for ref in refs:
        try:
            tokenizers.append(session.tokenizer(ref))
        except InputError as error:
            notice(error.message, "error")
    return tokenizers
