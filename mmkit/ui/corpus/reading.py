"""The controls for how the user's files are read. After each change the files are read again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from mmkit.corpus.columns import folded
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.formats.table import FORMAT_NAMES
from mmkit.corpus.log import TextColumn
from mmkit.corpus.options import RECORD_KINDS
from mmkit.corpus.report import Trial
from mmkit.errors import InputError
from mmkit.ui import controls, folds, session
from mmkit.ui.corpus.files import file_list, read_own, write_own
from mmkit.ui.text import escape, md, notice, t

_REFUSAL, _COLUMNS = "corpus/refusal", "corpus/columns"
_HEADERS = {"detect": None, "yes": True, "no": False}
_MAX_NAME_CHARS = 200


def reading_panel(corpus: Corpus, trial: Trial | None) -> None:
    with st.container(border=True):
        files = trial.report.files if trial and trial.report else []
        formats = " · ".join(dict.fromkeys(f"{file.format} ({file.encoding})" for file in files))
        title = md("corpus_page.found", name=corpus.name, formats=formats) if files else escape(corpus.name)
        st.markdown(f"**{title}**")
        if refusal := st.session_state.pop(_REFUSAL, None):
            notice(refusal, "error")
        # The list of columns stays while the files are read again, so that the next box can be ticked at once.
        if trial and trial.candidates:
            st.session_state[_COLUMNS] = corpus.train, trial.candidates
        listed_for, columns = st.session_state.get(_COLUMNS, ((), []))
        columns = columns if listed_for == corpus.train else []
        _column_checkboxes(
            corpus, columns, corpus.fields or [c.name for c in columns if c.name in {f.column for f in files}]
        )
        with folds.fold(md("corpus_page.options"), "options"):
            _options(corpus, columns)
        if len(corpus.train) > 1:
            _shares(corpus)
        file_list(corpus)


def _control(
    widget: Callable[..., Any],
    corpus: Corpus,
    name: str,
    value: object,
    changes: Callable[[Corpus, Any], dict[str, Any]],
    /,
    *args: object,
    **more: Any,
) -> None:
    """A widget that shows `value`. `changes` turns the corpus and the new value into new fields."""
    key = session.showing(f"corpus/{name}-{session.language()}", value)

    def changed() -> None:
        try:
            # Another change may have been made since this widget was drawn, so the record is read again.
            now = read_own().corpus or corpus
            write_own(replace(now, **changes(now, st.session_state[key])), is_pending=True)
        except InputError as error:
            st.session_state[_REFUSAL] = error.message

    controls.starting_at(widget, value, *args, key=key, on_change=changed, **more)


def _column_checkboxes(corpus: Corpus, columns: Sequence[TextColumn], chosen: Sequence[str]) -> None:
    def tick(candidate: TextColumn) -> None:
        def others(names: Sequence[str]) -> list[str]:
            return [name for name in names if folded(name) != folded(candidate.name)]

        def changes(now: Corpus, is_on: bool) -> dict[str, Any]:
            kept = others(chosen if now.fields == corpus.fields else now.fields)
            return {"field": [*kept, candidate.name] if is_on else kept}

        label = f"**{escape(candidate.name)}** · {candidate.share:.0%} · {escape(candidate.sample)}"
        _control(
            st.checkbox,
            corpus,
            f"tick/{candidate.name}",
            len(others(chosen)) < len(chosen),
            changes,
            label,
        )

    with st.container(gap="xxsmall"):
        if columns:
            st.caption(md("corpus_page.tick"))
        # Small columns may join the list after the first tick. Sorting by size keeps the others in place.
        for candidate in sorted(columns, key=lambda candidate: -candidate.share):
            tick(candidate)


def _options(corpus: Corpus, columns: Sequence[TextColumn]) -> None:
    def option(widget: Any, name: str, value: object, parse: Callable[[Any], object], **more: Any) -> None:
        label, more["help"] = md(f"corpus_page.{name}"), md(f"corpus_page.help_{name}")
        _control(widget, corpus, name, value, lambda _, new: {name: parse(new)}, label, **more)

    def typed(name: str, placeholder: str) -> None:
        value, more = getattr(corpus, name) or "", {"placeholder": placeholder, "max_chars": _MAX_NAME_CHARS}
        option(st.text_input, name, value, lambda text: text.strip() or None, **more)

    detected = t("corpus_page.detect")
    first, second, third = st.columns(3)
    with first:
        formats = {"options": ["", *FORMAT_NAMES], "format_func": lambda name: name or detected}
        option(st.selectbox, "format", corpus.format or "", lambda name: name or None, **formats)
        typed("encoding", detected)
    with second:
        kinds = {kind: t(f"corpus_page.record_{kind}") for kind in RECORD_KINDS}
        option(st.selectbox, "record", corpus.record or "line", str, options=kinds, format_func=kinds.get)
        header = next(name for name, value in _HEADERS.items() if value is corpus.header)
        headers = {name: t(f"corpus_page.header_{name}") for name in _HEADERS}
        option(st.selectbox, "header", header, _HEADERS.get, options=headers, format_func=headers.get)
    with third:
        names = list(dict.fromkeys([*corpus.fields, *(candidate.name for candidate in columns)]))
        free = {"options": names, "accept_new_options": True, "placeholder": detected}
        option(st.multiselect, "field", list(corpus.fields), list, **free)
        typed("group_by", "source")
    if not corpus.val:
        limits = {"min_value": 0.0, "max_value": 95.0, "step": 5.0, "format": "%g", "width": 200}
        option(
            st.number_input, "holdout", round(100.0 * corpus.holdout, 6), lambda given: given / 100, **limits
        )
    with st.container(horizontal=True, gap="medium"):
        option(st.checkbox, "skip_bad", corpus.skip_bad, bool)
        option(st.checkbox, "raw", corpus.raw, bool)
        option(st.checkbox, "keep_personal", corpus.keep_personal, bool)


def _shares(corpus: Corpus) -> None:
    def share(name: str, path: str, value: float) -> None:
        def changes(now: Corpus, new: float) -> dict[str, Any]:
            return {"mix": dict(now.mix) | {path: new}}

        label = md("corpus_page.share_of", name=name)
        _control(
            st.number_input, corpus, f"share/{name}", value, changes, label, step=5.0, format="%g", width=200
        )

    even = dict.fromkeys(corpus.train, float(round(100 / len(corpus.train))) or 1.0)
    _control(
        st.toggle,
        corpus,
        "mix",
        bool(corpus.mix),
        lambda _, is_on: {"mix": even if is_on else ()},
        md("corpus_page.mix"),
        help=md("corpus_page.help_mix"),
    )
    with st.container(horizontal=True):
        for name, (path, value) in zip(corpus.shares, corpus.mix, strict=True):
            share(name, path, value)
