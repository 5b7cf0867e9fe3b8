"""`mm check`: recompute one student's lab or a whole class's, and name the mistakes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mmkit.cli.options import AsJson, Force
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, show_findings, warn
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.store.outputs import guard_file
from mmkit.store.paths import user_path
from mmkit.store.workspace import Workspace

if TYPE_CHECKING:
    from mmkit.lab.check import Graded

_MARKS = {True: "ok", False: "FAIL", None: "unchecked"}


def command(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...", help="A lab's folder or zip, or a class with one for each student."
        ),
    ],
    corpus: Corpus | None = None,
    borrowed: Annotated[
        str | None, typer.Option(metavar="TOK", help="Default: the one handed in most often, else minimind.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the table, for Excel.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Recompute every step of a lab, or grade a class. Exits 1 if a step is wrong or missing."""
    from mmkit.lab.check import Grader, grade_sheet
    from mmkit.lab.checking.submissions import find_submissions

    if force and not csv:
        raise InputError("check.force_needs_csv")
    with progress_bar() as progress, find_submissions([(path, user_path(path)) for path in paths]) as found:
        sheet = guard_file(csv, inputs=[corpus, borrowed, *paths], force=force) if csv else None
        result = Grader(found, corpus, borrowed, Workspace(), progress).grade()
    grades = result.rows
    if found.is_class:
        _show_class(grades, as_json)
        note(" ".join(map(str, result.judged_by)))
    else:
        _show_one(grades[0], as_json)
        show_findings(grades[0].notes)
    steps = [step for graded in grades for step in graded.steps]
    if unchecked := dict.fromkeys(step.file for step in steps if step.ok is None):
        where = " in some submissions" if found.is_class else ""
        warn(f"Not checked{where}: {', '.join(unchecked)}.")
    if sheet:  # It is written last, so that the verdicts are shown even if Excel has the file open.
        sheet.write(grade_sheet(grades, str))
        show_findings(sheet.findings)
        note(f"Wrote {csv}.")
    if any(step.ok is False for step in steps):
        raise typer.Exit(1)


def _steps_json(graded: "Graded") -> list[dict[str, Any]]:
    return [{"file": s.file, "ok": s.ok, "findings": list(map(str, s.findings))} for s in graded.steps]


def _show_one(graded: "Graded", as_json: bool) -> None:
    if as_json:
        print_json(_steps_json(graded))
        return
    for step in graded.steps:
        say(f"{_MARKS[step.ok]:<10}{step.file}")
        for finding in step.findings:
            say(f"{'':<12}{finding}")


def _show_class(grades: "list[Graded]", as_json: bool) -> None:
    from mmkit.lab.check import MARKS, class_summary, reasons

    if as_json:
        print_json(
            [
                {"submission": g.submission, "passed": g.passed, "steps": _steps_json(g)}
                | {"flags": list(g.flags), "notes": list(map(str, (*g.notes, *g.flags.values())))}
                for g in grades
            ]
        )
        return
    rows = [
        [
            graded.submission,
            f"{graded.passed}/8",
            " ".join(MARKS[step.ok] for step in graded.lab_steps),
            " ".join(graded.flags),
            " ".join(reasons(graded, str, most=1)),
        ]
        for graded in grades
    ]
    print_table(["Submission", "Passed", "1 2 3 4 5 6 7 8", "Flags", "Reasons"], rows, text_columns=5)
    say(" ".join(map(str, class_summary(grades))))
