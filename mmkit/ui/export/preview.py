"""Shows the lab's result, and under a fold what an export will hold, file by file."""

import streamlit as st

from mmkit.i18n import msg, words
from mmkit.lab.export import Preview
from mmkit.lab.steps import STEP_FILES
from mmkit.report.shell import Section
from mmkit.tokenizer.saved import OURS
from mmkit.ui import controls, session
from mmkit.ui.folds import folded
from mmkit.ui.text import Card, cards, escape, md, notice, safe, table

_SHOWN_LINES = 60


def show_preview(preview: Preview) -> None:
    colours = session.palette()(session.borrowed().name), session.palette()(OURS)
    cards(
        [
            Card(name, f"{rate:.2f}", msg("export.card_note", size=size), colour)
            for (name, size, rate), colour in zip(preview.rates, colours, strict=True)
        ]
    )
    folded(md("export.look_inside"), "inside", lambda: _files(preview), holds=("file",))


def _files(preview: Preview) -> None:
    left, right = st.columns([1, 3], gap="medium")
    with left:
        name = controls.radio(
            md("export.files"),
            "file",
            STEP_FILES,
            "report.md",
            format_func=lambda name: escape(f"{STEP_FILES.index(name) + 1}. {name}"),
            label_visibility="collapsed",
        )
    left.caption(md("export.beside"))
    with right.container(border=True, key="export-preview"):
        st.caption(md(f"export.about_{name.partition('.')[0]}"))
        if name not in preview.texts:
            notice(msg("export.left_out"), "warning")
        elif name == "report.md":
            _report(preview.report)
            if preview.yours:
                st.caption(md("export.only_in_html"))
                _report([preview.yours])
        else:
            lines = preview.texts[name].splitlines()
            st.code("\n".join(lines[:_SHOWN_LINES]), "json")
            if len(lines) > _SHOWN_LINES:
                st.caption(md("export.first_lines", shown=_SHOWN_LINES, lines=len(lines)))


def _report(sections: list[Section]) -> None:
    language = session.language()
    for section in sections:
        st.html(f'<h3 class="mm-prose">{safe(section.title)}</h3>')
        for block in section.blocks:
            if block.table:
                headings = [words(cell, language) for cell in block.table[0]]
                table([dict(zip(headings, row, strict=True)) for row in block.table[1:]])
            else:
                st.html(f'<p class="mm-prose">{" ".join(map(safe, block.sentences))}</p>')
