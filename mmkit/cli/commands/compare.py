"""`mm compare`: which of several tokenizers is cheapest on your text, and whether it keeps the text whole."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import TOKENIZER_HELP, AsJson, with_corpus
from mmkit.cli.output import print_json, print_table, progress_bar, say, warn
from mmkit.comparison import wording
from mmkit.comparison.counting import Comparison, check_request, compare_on_corpus, compare_on_text
from mmkit.comparison.results import Result, as_json, as_sheet, check_context, checked_prices, results
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.store.atomic import write_bytes
from mmkit.store.sheets import csv_bytes
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.sizes import parse_tokens

_SHOWN_CHARS = 30


@with_corpus
def command(
    refs: Annotated[list[str], typer.Argument(metavar="TOK...", help=f"Up to 20 of: {TOKENIZER_HELP}")],
    corpus: Corpus | None = None,
    text: Annotated[str | None, typer.Option(help="Compare on this text instead of a corpus.")] = None,
    context: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="Count the records that are longer than this.")
    ] = None,
    price: Annotated[
        list[float] | None,
        typer.Option(help="The price of a million tokens. Give it once, or once for each tokenizer."),
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the table to this file.")
    ] = None,
    print_as_json: AsJson = False,
) -> None:
    """Compare tokenizers on validation text: tokens, losses, records over a context length, and cost."""
    check_request(len(refs), corpus is not None and text is not None)
    context_tokens = None if context is None else parse_tokens(context)
    prices = checked_prices(price, len(refs))
    check_context(context_tokens)
    corpus = corpus or Corpus()
    if csv and csv.is_file() and text is None and any(map(csv.samefile, corpus.files("val"))):
        raise InputError("comparison.csv_is_input", path=csv)
    with progress_bar() as progress:
        tokenizers = [load_tokenizer(ref, progress=progress) for ref in refs]
        if text is None:
            comparison = compare_on_corpus(tokenizers, corpus, progress=progress)
        else:
            comparison = compare_on_text(tokenizers, text)
    rows = results(comparison, context_tokens, prices)
    if print_as_json:
        print_json(as_json(rows))
    else:
        size = (
            f"{comparison.records:,} record{'s' * (comparison.records != 1)}, {comparison.chars:,} characters"
        )
        say(f"On {corpus.name if text is None else 'the text'}: {size}\n")
        _print_tables(rows, context_tokens)
        _print_differences(comparison, rows)
        say(f"\n{wording.verdict(rows)}")
    for caution in wording.cautions(comparison, rows):
        warn(caution)
    if csv:
        write_bytes(csv, csv_bytes(as_sheet(rows)))


def _print_tables(rows: list[Result], context: int | None) -> None:
    columns = wording.columns(rows)
    headings = [str(wording.heading(column, context)) for column in columns]
    whole = [[row.tokenizer, *map(wording.cells(row).get, columns)] for row in rows]
    print_table(("Tokenizer", *headings), whole)
    if len(rows[0].groups) > 1:
        say()
        by_group = [
            [name, row.tokenizer, *map(wording.cells(row.groups[name]).get, columns)]
            for name in rows[0].groups
            for row in rows
        ]
        print_table(("Group", "Tokenizer", *headings), by_group, text_columns=2)


def _print_differences(comparison: Comparison, rows: list[Result]) -> None:
    if len(rows) < 2 or comparison.records < 2:
        return
    records = comparison.differences.longer_with(0, 1) + comparison.differences.longer_with(1, 0)
    if records:
        say()
        print_table(
            ("Where the first two differ most", rows[0].tokenizer, rows[1].tokenizer),
            [(r.excerpt[:_SHOWN_CHARS] + "…" * (r.chars > _SHOWN_CHARS), *r.tokens[:2]) for r in records],
        )
