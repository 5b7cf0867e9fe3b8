"""`mm trim`: from a pretrained model to a smaller one that has only the tokens of the user's languages."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, Force
from mmkit.cli.output import print_json, print_table, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.findings import Findings
from mmkit.i18n import Message, msg
from mmkit.training.sizes import parse_tokens
from mmkit.trimming import outcome
from mmkit.trimming.running import trim


def command(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="An encoder or a decoder: a folder or a Hugging Face id.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder for the trimmed model.")],
    corpus: Corpus,
    size: Annotated[
        str | None,
        typer.Option(
            metavar="N", help="How many tokens to keep. Default: those of Korean, English and the corpus."
        ),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Remove from a pretrained model the tokens that your languages do not need. Nothing is trained."""
    tokens, shown = None if size is None else parse_tokens(size), list[Message]()

    def planned(findings: Findings) -> None:
        shown.extend(findings)
        show_findings(findings)

    with progress_bar() as progress:
        trimming = trim(model, out, corpus, tokens, force=force, progress=progress, planned=planned)
    show_findings(finding for finding in trimming.findings if finding not in shown)
    summary = outcome.summary(trimming)
    if as_json:
        print_json(
            trimming.as_json() | {"summary": str(summary), "warnings": list(map(str, trimming.findings))}
        )
        return
    rows = outcome.table(trimming)
    print_table(list(rows[0]), (list(row.values()) for row in rows))
    say(f"\n{summary}\n{outcome.terms(trimming)}\n\n{msg('trimming.saved', path=out)}")
