"""`mm sweep`: chars/token at several vocabulary sizes."""

from typing import Annotated

import typer

from mmkit.cli.options import AsJson, with_corpus
from mmkit.cli.output import print_json, print_table, progress_bar, warn
from mmkit.corpus.corpus import Corpus
from mmkit.i18n import msg
from mmkit.size.sweep import run_sweep
from mmkit.training.sizes import parse_token_list


@with_corpus
def command(
    corpus: Corpus,
    sizes: Annotated[str, typer.Option(help="Vocabulary sizes, such as 384,512,2k.")] = "384,512,1024",
    as_json: AsJson = False,
) -> None:
    """Measure held-out chars/token at several vocabulary sizes, with one training."""
    with progress_bar() as progress:
        result = run_sweep(parse_token_list(sizes), corpus, progress=progress)
    if (last := result.rows[-1]).vocab_size < last.requested_size:
        warn(msg("size.ran_out", size=last.vocab_size))
    if as_json:
        print_json({str(row.requested_size): row.chars_per_token for row in result.rows})
        return
    figure = "chars/token (training text)" if result.training_share else "chars/token"
    rows = (
        (f"{row.requested_size:,}", f"{row.vocab_size:,}", f"{row.tokens:,}", f"{row.chars_per_token:.4f}")
        for row in result.rows
    )
    print_table(("size", "actual size", "tokens", figure), rows, text_columns=0)
