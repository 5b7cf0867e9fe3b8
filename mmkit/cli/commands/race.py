"""`mm race`: which tokenizer lets a small model learn the corpus best."""

from collections.abc import Iterable
from typing import Annotated

import typer

from mmkit.cli.options import TOKENIZER_HELP, AsJson
from mmkit.cli.output import print_json, print_table, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.findings import joined
from mmkit.i18n import Message
from mmkit.race import figures
from mmkit.race.outcome import Race, RaceOptions
from mmkit.race.running import race, save_race
from mmkit.store.workspace import Workspace


def show_without_overlap(findings: Iterable[Message]) -> None:
    """Every command already reports the overlap of its corpus's two parts."""
    show_findings(each for each in joined(findings) if each.key != "race.overlap")


def command(
    tokenizers: Annotated[list[str], typer.Argument(metavar="TOK TOK...", help=TOKENIZER_HELP)],
    corpus: Corpus,
    options: RaceOptions,
    as_json: AsJson = False,
) -> None:
    """Train a small model with each tokenizer, and compare held-out bits per byte."""
    with progress_bar() as progress:
        result = race(tokenizers, corpus, options, progress=progress)
    show_without_overlap(figures.findings(result))
    if as_json:
        print_json(figures.summary(result))
    else:
        _print(result)
    save_race(result, corpus, Workspace())  # last, so that the figures are printed even if the disk is full


def _print(result: Race) -> None:
    rows = [
        (
            row["place"] or "-",
            row["tokenizer"],
            f"{row['vocab_size']:,}",
            f"{row['bits_per_byte']:.3f}",
            "-" if row["spread"] is None else f"{row['spread']:.3f}",
            f"{row['loss_per_token']:.3f}",
            f"{row['text_bytes'] / 1e6:.3f}",
            f"{row['tokens'] / row['seconds']:,.0f}",
        )
        for row in sorted(figures.summary(result), key=lambda row: row["bits_per_byte"])
    ]
    header = ("place", "tokenizer", "size", "bits/byte", "spread", "loss/token", "MB read", "tokens/s")
    print_table(header, rows, text_columns=2)
    for line in ("", figures.verdict(result), figures.terms(result), figures.loss_lesson(result)):
        say(line)
    for entrant in result.ranking:
        say(f"\nThe model with {entrant.tokenizer} writes:\n{entrant.sample}")
