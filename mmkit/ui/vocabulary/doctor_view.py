"""Draws the doctor's findings: the text before and after each failed check, and a line for each check that passed."""

from difflib import SequenceMatcher

import streamlit as st

from mmkit.i18n import msg
from mmkit.measure.damage import visible_chars
from mmkit.measure.doctor import Finding, doctor, verdict
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import assets, jobs
from mmkit.ui.text import lead, md, safe

_SHOWN_CHARS = 200  # a declared token can be of any length, and finding the differences takes quadratic time


def doctor_view(tokenizer: Tokenizer) -> None:
    findings = jobs.inline(doctor, tokenizer=tokenizer)
    lead(verdict(tokenizer.name, findings))
    assets.style(__file__, "doctor_view.css")
    if failures := "".join(_failure(finding) for finding in findings if not finding.ok):
        st.html(f'<div class="mm-failures">{failures}</div>')
        st.caption(md("doctor.legend"))
    if passes := "".join(_pass(finding) for finding in findings if finding.ok):
        st.html(f'<div class="mm-passes">{passes}</div>')


def _title(finding: Finding) -> str:
    sign, word = ("✓", msg("doctor.passed")) if finding.ok else ("×", msg("doctor.failed"))
    return f'<b role="img" aria-label="{safe(word)}">{sign}</b><span>{safe(finding.title)}</span>'


def _pass(finding: Finding) -> str:
    example = safe("".join(visible_chars(finding.before[:_SHOWN_CHARS])))
    return f'<div data-check="{finding.check}" data-ok="true">{_title(finding)}<small>{example}</small></div>'


def _failure(finding: Finding) -> str:
    before, after = _marked(finding.before[:_SHOWN_CHARS], finding.after[:_SHOWN_CHARS])
    rows = (
        {"doctor.tokens": before}
        if finding.lists_tokens
        else {"doctor.before": before, "doctor.after": after}
    )
    example = "".join(f"<dt>{safe(msg(key))}</dt><dd>{text or '∅'}</dd>" for key, text in rows.items())
    return (
        f'<section data-check="{finding.check}" data-ok="false"><header>{_title(finding)}</header>'
        f"<dl>{example}</dl>"
        f"<p>{' '.join(map(safe, finding.explanation))}</p><p>{safe(finding.advice)}</p></section>"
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
