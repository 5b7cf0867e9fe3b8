"""`mm race`: which tokenizer lets a small model learn the corpus best."""

from collections.abc import Iterable
from typing import Annotated

import typer

from mmkit.cli.options import TOKENIZER_HELP, AsJson, with_corpus
from mmkit.cli.output import print_json, print_table, progress_bar, say, warn
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import Message
from mmkit.race import figures
from mmkit.race.outcome import Budget, BudgetKind, Race
from mmkit.race.running import race
from mmkit.store.results import origin_of, save_result
from mmkit.store.workspace import Workspace

Seconds = Annotated[float | None, typer.Option(help="Equal training time, per tokenizer.", show_default="30")]
Tflop = Annotated[float | None, typer.Option(help="Equal compute instead; repeatable.")]
Megabytes = Annotated[float | None, typer.Option(help="Equal text instead; repeatable.")]
Seeds = Annotated[int, typer.Option(help="How many seeds to run, from --seed up. Several give a spread.")]


def one_budget(seconds: float | None, tflop: float | None, megabytes: float | None) -> Budget:
    amounts: dict[BudgetKind, float | None] = {"seconds": seconds, "compute": tflop, "text": megabytes}
    given = [Budget(kind, amount) for kind, amount in amounts.items() if amount is not None]
    if len(given) > 1:
        raise InputError("race.two_budgets")
    return given[0] if given else Budget()


def warn_all(warnings: Iterable[Message]) -> None:
    """Each once. An overlap of the corpus's two parts is reported by the corpus options."""
    for warning in dict.fromkeys(str(each) for each in warnings if each.key != "race.overlap"):
        warn(warning)


@with_corpus
def command(
    tokenizers: Annotated[list[str], typer.Argument(metavar="TOK TOK...", help=TOKENIZER_HELP)],
    corpus: Corpus,
    seconds: Seconds = None,
    tflop: Tflop = None,
    megabytes: Megabytes = None,
    seeds: Seeds = 1,
    as_json: AsJson = False,
) -> None:
    """Train a small model with each tokenizer, and compare held-out bits per byte."""
    budget = one_budget(seconds, tflop, megabytes)
    with progress_bar() as progress:
        result = race(tokenizers, corpus, budget=budget, seeds=seeds, progress=progress)
    warn_all(figures.warnings(result))
    if as_json:
        print_json(figures.summary(result))
    else:
        _print(result)
    # Last, so that the figures are printed even if the disk is full.
    save_result(Workspace(), "race", result, origin_of(corpus, result.entrants))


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
