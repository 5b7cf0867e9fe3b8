"""A table with a row for each tokenizer: its colour, its marks, and a bar behind its chars/token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import streamlit as st

from mmkit.i18n import Message, msg
from mmkit.ui import assets, session
from mmkit.ui.text import safe


@dataclass(frozen=True)
class TokenizerRow:
    name: str
    vocab_size: int
    chars_per_token: float
    cells: Mapping[str, Message | str]  # by column
    marks: Mapping[str, Message | None]  # "best", "lossy" or "training", with its label if it applies
    flagged: Mapping[str, bool]  # by column, whether the cell is highlighted


def draw_table(
    columns: Mapping[str, tuple[Message, Message]], groups: Mapping[str, Sequence[TokenizerRow]]
) -> None:
    """`columns` has a heading and a tooltip for each. A group whose name is empty has no title."""
    longest_bar = max(row.chars_per_token for rows in groups.values() for row in rows) or 1
    head = f'<th scope="col">{safe(msg("measure.tokenizer"))}</th>' + "".join(
        f'<th scope="col" class="mm-figure"><span tabindex="0" data-tip="{safe(tip)}">{safe(title)}</span></th>'
        for title, tip in columns.values()
    )
    body = ""
    for group, rows in groups.items():
        title = f'<tr><th scope="rowgroup" colspan="{len(columns) + 1}">{safe(group)}</th></tr>' * bool(group)
        body += f"<tbody>{title}{''.join(_row(row, columns, longest_bar) for row in rows)}</tbody>"
    assets.style(__file__, "table.css")
    table = f"<table><thead><tr>{head}</tr></thead>{body}</table>"
    st.html(f'<div data-figure><div class="mm-table mm-comparison">{table}</div></div>')


def _row(row: TokenizerRow, columns: Mapping[str, tuple[Message, Message]], longest_bar: float) -> str:
    marks = "".join(
        f'<em data-mark="{mark}">{safe(label)}</em>' for mark, label in row.marks.items() if label
    )
    cells = "".join(
        f'<td class="mm-figure{" mm-fault" * row.flagged.get(column, False)}" data-measure="{column}" '
        f'data-heading="{safe(heading)}">{safe(row.cells[column])}</td>'
        for column, (heading, _) in columns.items()
    )
    style = f"--colour:{session.palette()(row.name)};--bar:{row.chars_per_token / longest_bar:.1%}"
    return (
        f'<tr data-tokenizer="{safe(row.name)}" style="{style}"><th scope="row"><b>{safe(row.name)}</b>'
        f"<small>{safe(msg('measure.vocab_size', size=row.vocab_size))}</small>{marks}</th>{cells}</tr>"
    )
