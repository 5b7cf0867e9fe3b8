"""`mm lab`: the whole lab as the Export page writes it, or the handout that students start from."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, with_corpus
from mmkit.cli.output import print_json, progress_bar, say, warn
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError


@with_corpus
def command(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write. Other files in it are kept.")
    ],
    corpus: Corpus,
    borrowed: Annotated[str | None, typer.Option(metavar="TOK", help="Default: minimind.")] = None,
    data: Annotated[bool | None, typer.Option(help="Copy the corpus to data/. Default: up to 50 MB.")] = None,
    handout: Annotated[
        bool, typer.Option("--handout", help="Write the task and its inputs for students, with no answers.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write the eight artifacts with a report, a manifest and two scripts, or the students' handout."""
    from mmkit.lab.export import export_artifacts
    from mmkit.lab.handout import write_handout

    if handout and data is False:
        raise InputError("lab.handout_needs_data")
    with progress_bar() as progress:
        if handout:
            done = write_handout(out, corpus, borrowed=borrowed, progress=progress)
        else:
            done = export_artifacts(out, corpus, borrowed=borrowed, data=data, progress=progress)
    for warning in done.warnings:
        warn(warning)
    if as_json:
        print_json({"out": str(done.folder), "files": done.files, "warnings": list(map(str, done.warnings))})
    else:
        say(done.headline)
        then = "Grade the class with `mm check CLASS_FOLDER`." if handout else "Open report.html there."
        say(f"Wrote {len(done.files)} files to {done.folder}. {then}")
