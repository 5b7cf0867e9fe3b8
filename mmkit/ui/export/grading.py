"""Checks uploaded zips: a student sees what is wrong, and a teacher gets the class's table."""

from collections.abc import Iterable
from pathlib import Path

import streamlit as st

from mmkit.i18n import msg
from mmkit.lab.check import MARKS, VERDICTS, Graded, class_summary, grade_sheet, reasons, without_answers
from mmkit.lab.steps import STEP_FILES
from mmkit.lab.tasks import grade_uploads
from mmkit.store.workspace import may_export, safe_name, uploaded_files
from mmkit.tokenizer.load import is_stand_in
from mmkit.ui import controls, jobs, session, url
from mmkit.ui.text import escape, lead, md, notice, safe, said, show_findings

_ZIPS = "zip"  # in the URL, each as the upload's folder, a slash, and its name in the browser
_ROUND = "export/uploads"


def draw() -> None:
    _take_uploads()
    if not (uploads := _named_uploads()):
        return
    borrowed, corpus = session.borrowed(), session.corpus()
    with st.container(horizontal=True, vertical_alignment="center"):
        label = md("export.by_page", corpus=corpus.name, borrowed=borrowed.name)
        by_page = controls.toggle(label, "by_page", widget=st.checkbox, help=md("export.by_page_help"))
        st.space("stretch")
        _uploads_menu()
    _offer_to_replace()
    grades = jobs.computed(
        grade_uploads,
        uploads=uploads,
        corpus=corpus,
        borrowed=None if is_stand_in(borrowed) else borrowed,
        workspace=session.workspace(),
        are_teachers=by_page,
    )
    if not grades:
        return
    rows = grades.rows if may_export(session.workspace()) else [*map(without_answers, grades.rows)]
    if len(rows) > 1:
        _show_class(rows)
        st.caption(escape(" ".join(map(said, grades.judged_by))))
    else:
        _show_one(rows)


def _listed() -> list[str]:
    return list(dict.fromkeys(filter(None, url.get_all(_ZIPS) or ())))


def _name(listed: str) -> str:
    return listed.partition("/")[2]


def _uploads_menu() -> None:
    listed = _listed()
    with st.popover(md("export.uploads", count=len(listed)), key="export-uploads"):
        controls.multiselect(md("export.uploads_kept"), _ZIPS, listed, format_func=_name, width=420)
    st.button(md("export.start_again"), on_click=url.put, args=(_ZIPS, []), icon=":material/restart_alt:")


def _offer_to_replace() -> None:
    """Only the teacher knows whether a name that comes again is a corrected zip or another student's."""
    latest = {_name(each): each for each in _listed()}
    if again := dict.fromkeys(_name(each) for each in _listed() if each not in latest.values()):
        with st.container(horizontal=True, vertical_alignment="center"):
            notice(msg("export.uploaded_again", names=", ".join(again)))
            st.button(md("export.keep_latest"), on_click=url.put, args=(_ZIPS, [*latest.values()]))


def _take_uploads() -> None:
    """New files join the earlier ones in the URL, and the box is emptied once they are stored."""
    number, earlier = st.session_state.get(_ROUND, 0), _listed()
    files = st.file_uploader(
        md("export.upload_more" if earlier else "export.upload"),
        "zip",
        accept_multiple_files=True,
        key=f"export-upload-{number}",
        help=md("export.upload_help"),
        max_upload_size=session.upload_limit_mib(),
    )
    if files:
        st.session_state[_ROUND] = number + 1
        new = [f"{session.store_upload(file).parent.name}/{file.name}" for file in files]
        # A lone zip that comes again is a corrected one. In a class, two students' zips may share a name.
        is_corrected = len(earlier) == len(new) == 1 and _name(earlier[0]) == _name(new[0])
        url.put(_ZIPS, new if is_corrected else list(dict.fromkeys(earlier + new)))
        st.rerun()


def _named_uploads() -> list[tuple[str, Path]]:
    stored = {(path.parent.name, path.name): path for path in uploaded_files(session.workspace())}
    uploads = []
    for text in _listed():
        folder, _, name = text.partition("/")
        if path := stored.get((folder, safe_name(name))):
            uploads.append((name, path))
        else:
            notice(msg("export.upload_gone", name=name[:80]), "warning")
    return uploads


def _show_one(grades: list[Graded]) -> None:
    [graded] = grades
    lead(msg("export.one_headline", name=graded.submission, passed=graded.passed))
    show_findings(graded.notes)
    for flag in graded.flags.values():
        notice(flag)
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
    name, passed, flags, why = (
        f'<th scope="col">{safe(msg(f"check.column_{column}"))}</th>'
        for column in ("submission", "passed", "flags", "reasons")
    )
    steps = "".join(
        f'<th scope="col" class="mm-mark" title="{file}">{n}</th>' for n, file in enumerate(STEP_FILES, 1)
    )
    rows = (
        _cell(graded.submission)
        + _cell(f"{graded.passed}/{len(STEP_FILES)}")
        + "".join(_mark(step.ok) for step in graded.lab_steps)
        + f"<td>{''.join(_flag(name) for name in graded.flags)}</td>"
        + _cell("\n".join(reasons(graded, said, most=1)))
        for graded in grades
    )
    _table(name + passed + steps + flags + why, rows)


def _sheet_button(grades: list[Graded]) -> None:
    label, content = md("export.download_table"), grade_sheet(grades, said)
    st.download_button(label, content, "grades.csv", "text/csv", on_click="ignore", icon=":material/table:")


def _cell(text: str) -> str:
    return f"<td>{safe(text)}</td>"


def _flag(name: str) -> str:
    return f'<span data-flag="{name}">{safe(msg(f"export.flag_{name}"))}</span>'


def _mark(ok: bool | None, words: str = "") -> str:
    return (
        f'<td class="mm-mark" data-verdict="{ok}" title="{safe(VERDICTS[ok])}">{MARKS[ok]}{safe(words)}</td>'
    )


def _table(head: str, rows: Iterable[str]) -> None:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    st.html(
        f'<div class="mm-table mm-grades"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )
