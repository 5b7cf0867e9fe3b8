"""`mm check`: recompute a lab's folder and name its mistakes."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, with_corpus
from mmkit.cli.output import print_json, progress_bar, say, warn
from mmkit.corpus.corpus import Corpus

_MARKS = {True: "ok", False: "FAULT", None: "unchecked"}


@with_corpus
def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="An export, or a student's own folder.")],
    corpus: Corpus | None = None,
    borrowed: Annotated[
        str | None, typer.Option(metavar="TOK", help="Default: the manifest's, else minimind.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Recompute every step of a lab. Exits 1 if one is wrong or missing."""
    from mmkit.lab.check import check_folder

    with progress_bar() as progress:
        checks = check_folder(folder, corpus, borrowed=borrowed, progress=progress)
    if as_json:
        print_json([{"file": c.file, "ok": c.ok, "findings": list(map(str, c.findings))} for c in checks])
    else:
        for check in checks:
            say(f"{_MARKS[check.ok]:<10}{check.file}")
            for finding in check.findings:
                say(f"{'':<12}{finding}")
    if unchecked := [check.file for check in checks if check.ok is None]:
        warn(f"Not checked: {', '.join(unchecked)}.")
    if any(check.ok is False for check in checks):
        raise typer.Exit(1)
