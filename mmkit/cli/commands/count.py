"""`mm count`: save a corpus's word counts, to train on later or elsewhere."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, Memory, with_corpus
from mmkit.cli.output import print_json, progress_bar, say
from mmkit.corpus.corpus import Corpus
from mmkit.training.counting.saving import save_counts
from mmkit.training.memory import parse_size


@with_corpus
def command(
    out: Annotated[Path, typer.Argument(metavar="OUT.parquet", help="Gets the columns word and count.")],
    corpus: Corpus,
    memory: Memory = None,
    as_json: AsJson = False,
) -> None:
    """Save the word counts of all the training text. Given as --train, several such files add up."""
    with progress_bar() as progress:
        totals = save_counts(
            corpus, out, memory_bytes=None if memory is None else parse_size(memory), progress=progress
        )
    if as_json:
        print_json({"path": str(out), **asdict(totals)})
    else:
        text = f"{totals.words:,} words in {totals.text_bytes / 1e6:,.1f} MB of text"
        say(f"Saved the counts of {totals.distinct_words:,} distinct words ({text}) to {out}")
