"""`mm lab`: the whole lab, written as the Export page writes it."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, with_corpus
from mmkit.cli.output import print_json, progress_bar, say, warn
from mmkit.corpus.corpus import Corpus


@with_corpus
def command(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write. Other files in it are kept.")
    ],
    corpus: Corpus,
    borrowed: Annotated[str | None, typer.Option(metavar="TOK", help="Default: minimind.")] = None,
    data: Annotated[bool | None, typer.Option(help="Copy the corpus to data/. Default: up to 50 MB.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write the eight artifacts, with a report, a manifest and two scripts."""
    from mmkit.lab.export import export_artifacts

    with progress_bar() as progress:
        done = export_artifacts(out, corpus, borrowed=borrowed, data=data, progress=progress)
    for warning in done.warnings:
        warn(warning)
    if as_json:
        print_json({"out": str(done.folder), "files": done.files, "warnings": list(map(str, done.warnings))})
    else:
        say(done.headline)
        say(f"Wrote {len(done.files)} files to {done.folder}. Open report.html there.")
