"""`mm lesson`: the lesson as one HTML file."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, Force
from mmkit.cli.output import print_json, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus


def command(
    out: Annotated[Path, typer.Argument(metavar="OUT.html", help="The file to write.")],
    corpus: Corpus,
    borrowed: Annotated[
        str | None, typer.Option(metavar="TOK", help="A byte-level BPE to compare with. Default: minimind.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write the lesson on why Korean costs more: one file that needs no server and no network."""
    from mmkit.teaching.building import write_lesson

    with progress_bar() as progress:
        path, findings = write_lesson(out, corpus, borrowed, force=force, progress=progress)
    show_findings(findings)
    if as_json:
        print_json({"out": str(path), "bytes": path.stat().st_size, "warnings": list(map(str, findings))})
    else:
        say(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB). Open it in a browser, or hand it out.")
