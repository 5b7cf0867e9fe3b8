"""`mm sweep`: chars/token at several vocabulary sizes."""

from typing import Annotated

import typer

from mmkit.cli.options import AsJson
from mmkit.cli.output import print_json, print_table, progress_bar, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.size.sweep import SWEPT_RECIPES, run_sweep
from mmkit.training.sizes import parse_token_list


def command(
    corpus: Corpus,
    sizes: Annotated[str, typer.Option(help="Vocabulary sizes, such as 384,512,2k.")] = "384,512,1024",
    recipe: Annotated[str, typer.Option(metavar="R", help=f"{' or '.join(SWEPT_RECIPES)}.")] = "minimind",
    as_json: AsJson = False,
) -> None:
    """Measure held-out chars/token at several vocabulary sizes, with one training."""
    with progress_bar() as progress:
        result = run_sweep(parse_token_list(sizes), corpus, recipe=recipe, progress=progress)
    show_findings(result.findings)
    if as_json:
        print_json({str(row.requested_size): row.chars_per_token for row in result.rows})
        return
    figure = "chars/token (training text)" if result.training_share > MAX_OVERLAP else "chars/token"
    rows = (
        (f"{row.requested_size:,}", f"{row.vocab_size:,}", f"{row.tokens:,}", f"{row.chars_per_token:.4f}")
        for row in result.rows
    )
    print_table(("size", "actual size", "tokens", figure), rows, text_columns=0)
