"""Checks uploaded zips: a student sees what is wrong, and a teacher gets the class's table."""

from collections.abc import Iterable
from pathlib import Path

import streamlit as st

from mmkit.i18n import msg
from mmkit.lab.check import MARKS, VERDICTS, Graded, class_summary, grade_sheet, reasons
from mmkit.lab.steps import STEP_FILES, is_stand_in
from mmkit.lab.tasks import grade_uploads
from mmkit.store.workspace import safe_name, uploaded_files
from mmkit.ui import jobs, session, url
from mmkit.ui.text import lead, md, notice, safe, said

_ZIPS = "zip"  # in the URL, each as the upload's folder, a slash, and its name in the browser
_ROUND = "export/uploads"


def draw() -> None:
    _take_uploads()
    if not (uploads := _named_uploads()):
        return
    borrowed = session.borrowed()
    grades = jobs.computed(
        grade_uploads,
        uploads=uploads,
        corpus=session.corpus(),
        borrowed=None if is_stand_in(borrowed) else borrowed,
        workspace=session.workspace(),
    )
    if grades:
        (_show_class if len(grades) > 1 else _show_one)(grades)


def _take_uploads() -> None:
    """New files replace the earlier ones, so the box is emptied once they are stored."""
    number = st.session_state.get(_ROUND, 0)
    files = st.file_uploader(
        md("export.upload"),
        "zip",
        accept_multiple_files=True,
        key=f"export-upload-{number}",
        help=md("export.upload_help"),
        max_upload_size=session.upload_limit_mib(),
    )
    if files:
        st.session_state[_ROUND] = number + 1
        url.put(_ZIPS, [f"{session.store_upload(file).parent.name}/{file.name}" for file in files])
        st.rerun()


def _named_uploads() -> list[tuple[str, Path]]:
    stored = {(path.parent.name, path.name): path for path in uploaded_files(session.workspace())}
    uploads = []
    for text in dict.fromkeys(filter(None, url.get_all(_ZIPS) or ())):
        folder, _, name = text.partition("/")
        if path := stored.get((folder, safe_name(name))):
            uploads.append((name, path))
        else:
            notice(msg("export.upload_gone", name=name[:80]), "warning")
    return uploads


def _show_one(grades: list[Graded]) -> None:
    [graded] = grades
    lead(msg("export.one_headline", name=graded.submission, passed=graded.passed))
    headings = (msg("export.column_step"), msg("export.column_verdict"), msg("check.column_reasons"))
    rows = (
        _cell(f"{number}. {step.file}" if step.file in STEP_FILES else step.file)
        + _mark(step.ok, f" {said(VERDICTS[step.ok])}")
        + _cell("\n".join(map(said, step.findings)))
        for number, step in enumerate(graded.steps, 1)
    )
    _table("".join(f'<th scope="col">{safe(heading)}</th>' for heading in headings), rows)
    _sheet_button(grades)


def _show_class(grades: list[Graded]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        lead(" ".join(map(said, class_summary(grades))))
        _sheet_button(grades)
    name, passed, why = (
        f'<th scope="col">{safe(msg(f"check.column_{column}"))}</th>'
        for column in ("submission", "passed", "reasons")
    )
    steps = "".join(
        f'<th scope="col" class="mm-mark" title="{file}">{n}</th>' for n, file in enumerate(STEP_FILES, 1)
    )
    rows = (
        _cell(graded.submission)
        + _cell(f"{graded.passed}/{len(STEP_FILES)}")
        + "".join(_mark(step.ok) for step in graded.lab_steps)
        + _cell("\n".join(reasons(graded, said, most=1)))
        for graded in grades
    )
    _table(name + passed + steps + why, rows)


def _sheet_button(grades: list[Graded]) -> None:
    label, content = md("export.download_table"), grade_sheet(grades, said)
    st.download_button(label, content, "grades.csv", "text/csv", on_click="ignore", icon=":material/table:")


def _cell(text: str) -> str:
    return f"<td>{safe(text)}</td>"


def _mark(ok: bool | None, words: str = "") -> str:
    return (
        f'<td class="mm-mark" data-verdict="{ok}" title="{safe(VERDICTS[ok])}">{MARKS[ok]}{safe(words)}</td>'
    )


def _table(head: str, rows: Iterable[str]) -> None:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    st.html(
        f'<div class="mm-table mm-grades"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )
