"""`mm count`: save a corpus's word counts, to train on later or elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, Force, Memory
from mmkit.cli.output import print_json, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.training.counting.counts import save_counts
from mmkit.training.memory import parse_size


def command(
    out: Annotated[Path, typer.Argument(metavar="OUT.parquet", help="Gets the columns word and count.")],
    corpus: Corpus,
    memory: Memory = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Save the word counts of the training text. Given as --train, several such files add up."""
    memory_bytes = None if memory is None else parse_size(memory)
    with progress_bar() as progress:
        saved = save_counts(corpus, out, memory_bytes=memory_bytes, force=force, progress=progress)
    show_findings(saved.findings)
    if as_json:
        totals = {name: getattr(saved, name) for name in ("distinct_words", "words", "text_bytes")}
        print_json({"path": str(saved.path), **totals})
    else:
        text = f"{saved.words:,} words in {saved.text_bytes / 1e6:,.1f} MB of text"
        say(f"Saved the counts of {saved.distinct_words:,} distinct words ({text}) to {saved.path}")
