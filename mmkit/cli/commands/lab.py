"""`mm lab`: the whole lab as the Export page writes it, or the handout that students start from."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson
from mmkit.cli.output import print_json, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.lab.steps import LabOptions


def command(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write. Other files in it are kept.")
    ],
    corpus: Corpus,
    options: LabOptions,
    handout: Annotated[
        bool, typer.Option("--handout", help="Write the task and its inputs for students, with no answers.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write the eight artifacts with a report, a manifest and two scripts, or the students' handout."""
    from mmkit.lab.export import export_artifacts
    from mmkit.lab.handout import write_handout

    with progress_bar() as progress:
        done = (write_handout if handout else export_artifacts)(out, corpus, options, progress=progress)
    show_findings(done.findings)
    if as_json:
        print_json({"out": str(done.folder), "files": done.files, "warnings": list(map(str, done.findings))})
    else:
        say(done.headline)
        then = "Grade the class with `mm check CLASS_FOLDER`." if handout else "Open report.html there."
        say(f"Wrote {len(done.files)} files to {done.folder}. {then}")
