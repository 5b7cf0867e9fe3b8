"""Words on a page. Whatever is given here is drawn as text, never read as Markdown or HTML."""

import html
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import streamlit as st

from mmkit.i18n import Language, Message, catalogue, msg
from mmkit.store import settings
from mmkit.store.workspace import Workspace
from mmkit.ui import session

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit finds links, :emoji: and arrows even in escaped text. A word joiner inside them is invisible.
_FOUND_ANYWAY = re.compile(r"(?<=:)(?=[\w/+-])|(?<=www)(?=\.)|(?<=@)|(?<=[-<>~])(?=[->=])")
_FIGURE = re.compile(r"[-+−±≈<>]?\s?[\d.,]*\d\s?\S{0,6}( .{0,24})?|[–—-]?")
_PACKAGE = Path(__file__).parents[1]
_MARKS = {"info": "i", "warning": "!", "error": "×", "success": "✓"}


def said(message: Message) -> str:
    """A message as plain text for this visitor."""
    return rendered(message, session.language(), session.workspace())


def rendered(message: Message, language: Language, workspace: Workspace) -> str:
    """A message as plain text for the workspace's owner. A guest is not shown where the server keeps its files."""
    text = on_page(message).render(language)
    return text if workspace.rights.server_paths else without_paths(text, workspace)


def on_page(message: Message) -> Message:
    """A sentence NAME that advises a command-line flag may have a twin, NAME_on_page, that names a control."""
    area, name = message.key.split(".", 1)
    key = f"{message.key}_on_page" if f"{name}_on_page" in catalogue(area) else message.key
    return Message(key, {k: on_page(v) if isinstance(v, Message) else v for k, v in message.params.items()})


def without_paths(text: str, workspace: Workspace) -> str:
    """A guest's own file keeps its name, and any other path in the server's folders becomes "…"."""
    if os.sep not in text:
        return text
    text = re.sub(re.escape(f"{workspace.root}{os.sep}") + r"(uploads.[0-9a-f]{12}.)?", "", text)
    ours = (
        workspace.presenter,
        settings.cache_dir(),
        settings.data_folder(),
        tempfile.gettempdir(),
        _PACKAGE,
    )
    folders = sorted((str(folder) for folder in ours if folder), key=len, reverse=True)
    return re.sub(rf"(?:{'|'.join(map(re.escape, folders))})(?:[/\\]\S*[\w/])?(?!\w)", "…", text)


def t(key: str, /, **params: object) -> str:
    """Plain text in the viewer's language."""
    return said(msg(key, **params))


def escape(text: str) -> str:
    """Text for a place that Streamlit reads as Markdown."""
    return _PUNCTUATION.sub(r"\\\g<0>", _FOUND_ANYWAY.sub("\u2060", text))


def md(key: str, /, **params: object) -> str:
    """`t` for labels, tooltips, captions and tabs."""
    return escape(t(key, **params))


def safe(value: object) -> str:
    """A message or any value as HTML text."""
    return html.escape(said(value) if isinstance(value, Message) else str(value))


def lead(message: Message | str) -> None:
    """The one computed sentence that says what a figure shows."""
    st.html(f'<p class="mm-lead">{safe(message)}</p>')


def notice(message: Message | str, kind: Literal["info", "warning", "error", "success"] = "info") -> None:
    session.mark_shown(message)
    role = "alert" if kind == "error" else "status"
    st.html(
        f'<div class="mm-notice mm-{kind}" role="{role}"><b aria-hidden="true">{_MARKS[kind]}</b>'
        f"<span>{safe(message)}</span></div>"
    )


def show_findings(findings: Iterable[Message]) -> None:
    for finding in findings:
        notice(finding, "warning")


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
