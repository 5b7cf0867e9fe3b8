"""The Decide page's three options side by side, and its lists of sentences."""

from collections.abc import Iterable

import streamlit as st

from mmkit.decide import figures
from mmkit.decide.rule import Decision
from mmkit.decide.survey import OPTIONS, Option
from mmkit.i18n import Message, msg
from mmkit.ui import session
from mmkit.ui.text import safe


def listed(sentences: Iterable[Message], *, numbered: bool = False) -> None:
    tag, items = "ol" if numbered else "ul", "".join(f"<li>{safe(each)}</li>" for each in sentences)
    st.html(f'<{tag} class="mm-reasons">{items}</{tag}>')


def options_table(decision: Decision) -> None:
    chosen = decision.choice if decision.trusted else None

    def look(option: Option) -> str:
        if (offer := decision.offers.get(option)) is None:
            return 'class="mm-out"'
        kind = "mm-chosen" if option == chosen else "mm-out" if offer.barred else ""
        return f'class="{kind}" style="--colour:{session.palette()(offer.candidate.name)}"'

    def heading(option: Option) -> str:
        offer = decision.offers.get(option)
        status = "✓ " * (option == chosen) + safe(figures.status(decision, option) or "")
        return (
            f'<th scope="col" data-option="{option}" {look(option)}>{safe(msg(f"decide.option_{option}"))}'
            f"<small>{safe(offer.candidate.name if offer else '')}</small><small><b>{status}</b></small></th>"
        )

    body = ""
    for key, cells in figures.side_by_side(decision, session.language()).items():
        label, tip = msg(f"decide.row_{key}", context=decision.needs.context_tokens), msg(f"decide.tip_{key}")
        columns = "".join(f"<td {look(option)}>{safe(cells[option])}</td>" for option in OPTIONS)
        title = f'<th scope="row"><span tabindex="0" data-tip="{safe(tip)}">{safe(label)}</span></th>'
        body += f'<tr data-row="{key}">{title}{columns}</tr>'
    head = "".join(map(heading, OPTIONS))
    st.html(
        f'<div class="mm-options"><table><thead><tr><td></td>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )
