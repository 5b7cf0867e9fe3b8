"""Words on a page. Whatever is given here is drawn as text, never read as Markdown or HTML."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import streamlit as st

from mmkit.i18n import Message, msg
from mmkit.ui import session

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit finds links, :emoji: and arrows even in escaped text. A word joiner inside them is invisible.
_FOUND_ANYWAY = re.compile(r"(?<=:)(?=[\w/+-])|(?<=www)(?=\.)|(?<=@)|(?<=[-<>~])(?=[->=])")
_FIGURE = re.compile(r"[-+−±≈<>]?\s?[\d.,]*\d\s?\S{0,6}( .{0,24})?|[–—-]?")
_MARKS = {"info": "i", "warning": "!", "error": "×", "success": "✓"}


def t(key: str, /, **params: object) -> str:
    """Plain text in the viewer's language."""
    return msg(key, **params).render(session.language())


def escape(text: str) -> str:
    """Text for a place that Streamlit reads as Markdown."""
    return _PUNCTUATION.sub(r"\\\g<0>", _FOUND_ANYWAY.sub("\u2060", text))


def md(key: str, /, **params: object) -> str:
    """`t` for labels, tooltips, captions and tabs."""
    return escape(t(key, **params))


def safe(value: object) -> str:
    """A message or any value as HTML text. A guest is not shown where the server keeps its files."""
    if not isinstance(value, Message):
        return html.escape(str(value))
    text, workspace = value.render(session.language()), session.workspace()
    for folder in (workspace.root, workspace.presenter) if workspace.guest else ():
        text = text.replace(str(folder), "…")
    return html.escape(text)


def header(title_key: str, question_key: str) -> None:
    """The page's title, the question it answers, and the corpus in use."""
    st.html(
        f'<header class="mm-header"><div><h1>{safe(msg(title_key))}</h1><p>{safe(msg(question_key))}</p></div>'
        f'<span class="mm-chip" data-corpus>{safe(msg("shell.corpus_in_use", name=session.corpus().name))}</span>'
        "</header>"
    )


def lead(message: Message | str) -> None:
    """The one computed sentence that says what a figure shows."""
    st.html(f'<p class="mm-lead">{safe(message)}</p>')


def notice(message: Message | str, kind: Literal["info", "warning", "error", "success"] = "info") -> None:
    role = "alert" if kind == "error" else "status"
    st.html(
        f'<div class="mm-notice mm-{kind}" role="{role}"><b aria-hidden="true">{_MARKS[kind]}</b>'
        f"<span>{safe(message)}</span></div>"
    )


@dataclass(frozen=True)
class Card:
    label: Message | str
    value: Message | str
    note: Message | str = ""
    colour: str | None = None
    help: Message | str = ""


def cards(items: Sequence[Card]) -> None:
    """A row of large figures."""

    def card(item: Card) -> str:
        colour = f' style="--colour:{html.escape(item.colour)}"' if item.colour else ""
        tip = f' tabindex="0" data-tip="{safe(item.help)}"' if item.help else ""
        return (
            f'<div class="mm-card"{colour}><span{tip}>{safe(item.label)}</span>'
            f"<strong>{safe(item.value)}</strong><small>{safe(item.note)}</small></div>"
        )

    st.html(f'<div class="mm-cards">{"".join(map(card, items))}</div>')


def table(rows: Sequence[Mapping[str, object]]) -> None:
    """A small table whose headings are the rows' keys. Columns of figures are aligned right."""
    if not rows:
        return
    align = {
        heading: ' class="mm-figure"'
        if all(_FIGURE.fullmatch(safe(row.get(heading, ""))) for row in rows)
        else ""
        for heading in rows[0]
    }
    head = "".join(f'<th scope="col"{kind}>{safe(heading)}</th>' for heading, kind in align.items())
    cells = ("".join(f"<td{kind}>{safe(row.get(h, ''))}</td>" for h, kind in align.items()) for row in rows)
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    st.html(f'<div class="mm-table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>')
