"""Who is looking at the page: their language, workspace, corpus and tokenizers."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.figure_style import Palette
from mmkit.findings import Findings, joined
from mmkit.i18n import LANGUAGES, Language, Message
from mmkit.store import settings
from mmkit.store.workspace import Workspace, check_room, guest_workspace, keep_upload, mark_seen
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import known_tokenizers, last_trained, load_tokenizer
from mmkit.tokenizer.saved import BYTES, MINIMIND, OURS, save_named
from mmkit.ui import minimind, url
from mmkit.ui.preferences import Preferences, read_preferences, write_preferences
from mmkit.ui.room import visitors


def refresh() -> None:
    """Read the workspace again. Only a full run does this, which keeps a fragment's rerun quick."""
    visitor = st.context.headers.get(visitors.HEADER, visitors.OWNER)
    space = Workspace() if visitor == visitors.OWNER else guest_workspace(settings.home(), visitor)
    mark_seen(space)
    try:
        preferences, problem = read_preferences(space), None
    except InputError as error:
        preferences, problem = Preferences(), error.message
    st.session_state.update(workspace=space, preferences=preferences, preferences_error=problem)
    st.session_state.update(loaded={}, listed={}, findings=[], shown=set())


def preferences_error() -> Message | None:
    return st.session_state["preferences_error"]


def add_findings(findings: Findings) -> None:
    """Have the shell show these above the page, such as what a job found in reading the corpus."""
    st.session_state["findings"] += findings


def mark_shown(message: Message | str) -> None:
    st.session_state["shown"].add(str(message))


def unshown_findings() -> list[Message]:
    """This run's findings, each once, without those that the page has already shown in a notice."""
    return [
        each for each in joined(st.session_state["findings"]) if str(each) not in st.session_state["shown"]
    ]


def language() -> Language:
    known: dict[str, str] = {code: code for code in LANGUAGES}
    chosen = url.get("lang", st.context.locale or "en", known.__getitem__)
    return "ko" if chosen.startswith("ko") else "en"


def presenting() -> bool:
    """Whether the page is on a projector. Style sheets ask `html[data-presenting]`."""
    return url.get("present", False, url.parse_switch)


def workspace() -> Workspace:
    return st.session_state["workspace"]


def palette() -> Palette:
    return _palette_of(workspace().root)


@lru_cache(maxsize=limits.MAX_GUESTS)  # by workspace, so that a reload or a second tab keeps the colours
def _palette_of(root: Path) -> Palette:
    return Palette()


def widget_key(name: str) -> str:
    return f"{name}-{st.session_state.get(f'{name}/generation', 0)}"


def showing(name: str, value: object) -> str:
    """The key for a widget that is to show `value`.

    If the app changed the value, the key is new, which makes a new widget. With the old widget, a rerun already on
    its way from the browser would still carry the old value, and that would count as the user's choice.
    """
    if st.session_state.get(widget_key(name), value) != value:
        st.session_state[f"{name}/generation"] = st.session_state.get(f"{name}/generation", 0) + 1
    if widget_key(name) not in st.session_state:  # writing it on every run would undo what is being typed
        st.session_state[widget_key(name)] = value
    return widget_key(name)


def _preferences() -> Preferences:
    return st.session_state["preferences"]


def _prefer(**changes: Any) -> None:
    """A callback runs before `refresh`, so this reads the file again to keep what another tab has chosen."""
    check_room(workspace())
    preferences = _preferences()
    with suppress(InputError):  # a damaged file is replaced
        preferences = read_preferences(workspace())
    preferences = replace(preferences, **changes)
    write_preferences(workspace(), preferences)
    st.session_state["preferences"] = preferences


def corpus() -> Corpus:
    return _preferences().corpus


def use_corpus(corpus: Corpus) -> None:
    _prefer(corpus=corpus)


def tokenizer_names() -> list[str]:
    """The names that can be picked now. MiniMind is among them only once it has been downloaded."""
    ready = tokenizer(MINIMIND).name == MINIMIND
    # A page asks many times, so the folders are listed once a run, and again if a tokenizer is saved meanwhile.
    folder, listed = workspace().tokenizers, st.session_state["listed"]
    if (changed_ns := folder.is_dir() and folder.stat().st_mtime_ns) not in listed:
        listed[changed_ns] = known_tokenizers(workspace())
    return [name for name in listed[changed_ns] if ready or name != MINIMIND]


def tokenizer(ref: str) -> Tokenizer:
    """The tokenizer that `ref` names. While MiniMind is missing, "bytes" stands in for it."""
    loaded = st.session_state["loaded"]
    if ref not in loaded:
        missing = ref == MINIMIND and not minimind.attempt().wait().ready
        loaded[ref] = load_tokenizer(BYTES if missing else ref, workspace=workspace())
    return loaded[ref]


def borrowed() -> Tokenizer:
    """The tokenizer to compare with: the user's choice if it can be loaded, or else MiniMind."""
    if chosen := _preferences().borrowed:
        with suppress(InputError):
            return tokenizer(chosen)
    return tokenizer(MINIMIND)


def use_borrowed(ref: str) -> None:
    _prefer(borrowed=None if ref == MINIMIND else ref)


def ours() -> str:
    """The name of the tokenizer that this person trained last, or of the built-in one."""
    last = last_trained(workspace())
    return last.name if last else OURS


def keep(tokenizer: Tokenizer, name: str) -> str:
    """Save to the workspace. Returns the name, which is another if this one was taken."""
    check_room(workspace(), len(tokenizer.source))
    return save_named(tokenizer, name, workspace())


def upload_limit_mib() -> int:
    return workspace().rights.upload_bytes // 2**20


def store_upload(upload: UploadedFile) -> Path:
    return keep_upload(upload.name, upload.getvalue(), workspace())
