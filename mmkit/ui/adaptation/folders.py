"""What both modes of the Adapt page share: the model to start from, the result's folder, and the start button."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st

from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.store.workspace import check_name, safe_name
from mmkit.ui import controls, jobs, session, url
from mmkit.ui.text import md, notice, safe


def ask_model(usual: str, help_key: str) -> str:
    return controls.text(md("adaptation.model"), "model", usual, help=md(help_key)).strip().strip('"')


def ask_folder(model: str, ending: str) -> Path:
    """The result's folder. Unless a name is typed, it is named after the model and `ending`."""
    usual = safe_name(re.split(r"[/\\]", model.rstrip("/\\"))[-1] + f"-{ending}")
    name = controls.text(md("adaptation.name"), "name", placeholder=usual).strip() or usual
    return session.workspace().root / "models" / check_name(name)


def start_button(run: jobs.Action[Any], label_key: str, is_done: bool, caption: str = "") -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        blocked = is_done or run.running
        run.button(md(label_key), type="primary", icon=":material/play_arrow:", key="adapt", disabled=blocked)
        st.page_link("pages/corpus.py", label=md("adaptation.choose_corpus"), icon=":material/library_books:")
        if caption:
            st.caption(caption)


def small_print(message: Message) -> None:
    st.html(f'<p class="mm-terms">{safe(message)}</p>')


def show_saved(message: Message, folder: Path) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(message, "success")
        with st.popover(md("adaptation.delete"), icon=":material/delete:"):
            st.button(md("adaptation.really_delete", name=folder.name), on_click=_delete, args=(folder,))


def show_others(folder: Path, record: str, choices_of: Callable[[Path], dict[str, Any]]) -> None:
    """Links to the other results that have the file `record`, each with the choices that made it."""
    links = []
    for other in sorted({file.parent for file in folder.parent.glob(f"[!.]*/{record}")} - {folder}):
        choices: dict[str, Any] = {}
        with suppress(InputError):  # A damaged record is reported on its own page.
            choices = choices_of(other)
        links.append(
            f'<a href="{safe(url.link("adapt", name=other.name, **choices))}">{safe(other.name)}</a>'
        )
    if links:
        st.html(f'<p class="mm-terms">{safe(msg("adaptation.others"))} {", ".join(links)}</p>')


def _delete(folder: Path) -> None:
    with explained(folder):
        if folder.is_dir():
            shutil.rmtree(folder)
