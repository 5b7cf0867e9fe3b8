"""Draws the doctor's diagnoses: the text before and after each failed check, and a line for each check that passed."""

from difflib import SequenceMatcher

import streamlit as st

from mmkit.i18n import msg
from mmkit.measure.damage import visible_chars
from mmkit.measure.doctor import Diagnosis, doctor, verdict
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import assets, jobs
from mmkit.ui.text import lead, md, safe

_SHOWN_CHARS = (
    200  # a declared token can be of any length, and diagnosis the differences takes quadratic time
)


def doctor_view(tokenizer: Tokenizer) -> None:
    diagnoses = jobs.inline(doctor, tokenizer=tokenizer)
    lead(verdict(tokenizer.name, diagnoses))
    assets.style(__file__, "doctor_view.css")
    if failures := "".join(_failure(diagnosis) for diagnosis in diagnoses if not diagnosis.ok):
        st.html(f'<div class="mm-failures">{failures}</div>')
        st.caption(md("doctor.legend"))
    if passes := "".join(_pass(diagnosis) for diagnosis in diagnoses if diagnosis.ok):
        st.html(f'<div class="mm-passes">{passes}</div>')


def _title(diagnosis: Diagnosis) -> str:
    sign, word = ("✓", msg("doctor.passed")) if diagnosis.ok else ("×", msg("doctor.failed"))
    return f'<b role="img" aria-label="{safe(word)}">{sign}</b><span>{safe(diagnosis.title)}</span>'


def _pass(diagnosis: Diagnosis) -> str:
    example = safe("".join(visible_chars(diagnosis.before[:_SHOWN_CHARS])))
    return f'<div data-check="{diagnosis.check}" data-ok="true">{_title(diagnosis)}<small>{example}</small></div>'


def _failure(diagnosis: Diagnosis) -> str:
    before, after = _marked(diagnosis.before[:_SHOWN_CHARS], diagnosis.after[:_SHOWN_CHARS])
    rows = (
        {"doctor.tokens": before}
        if diagnosis.lists_tokens
        else {"doctor.before": before, "doctor.after": after}
    )
    example = "".join(f"<dt>{safe(msg(key))}</dt><dd>{text or '∅'}</dd>" for key, text in rows.items())
    return (
        f'<section data-check="{diagnosis.check}" data-ok="false"><header>{_title(diagnosis)}</header>'
        f"<dl>{example}</dl>"
        f"<p>{' '.join(map(safe, diagnosis.explanation))}</p><p>{safe(diagnosis.advice)}</p></section>"
    )


def _marked(before: str, after: str) -> tuple[str, str]:
    """Both texts as HTML, with what differs marked."""
    old, new = visible_chars(before), visible_chars(after)
    left = right = ""
    for change, old_from, old_to, new_from, new_to in SequenceMatcher(None, before, after).get_opcodes():
        left += _stretch(old[old_from:old_to], change != "equal")
        right += _stretch(new[new_from:new_to], change != "equal")
    return left, right


def _stretch(chars: list[str], changed: bool) -> str:
    text = safe("".join(chars))
    return f"<mark>{text.replace(' ', '␣')}</mark>" if changed and text else text
