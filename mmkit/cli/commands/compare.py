"""`mm compare`: which of several tokenizers is cheapest on your text, and whether it keeps the text whole."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import TOKENIZER_HELP, AsJson, Force
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, show_findings
from mmkit.comparison.counting import CompareOptions, Comparison, compare
from mmkit.comparison.results import (
    Result,
    as_json,
    as_sheet,
    cells,
    columns,
    findings,
    heading,
    results,
    verdict,
)
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.findings import joined
from mmkit.store.outputs import guard_file, guard_page
from mmkit.store.sheets import csv_bytes
from mmkit.tokenizer.load import load_tokenizer

_SHOWN_CHARS = 30


def command(
    refs: Annotated[list[str], typer.Argument(metavar="TOK...", help=f"Up to 20 of: {TOKENIZER_HELP}")],
    options: CompareOptions,
    corpus: Corpus | None = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the table to this file.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write one offline page for a manager.")
    ] = None,
    quote: Annotated[
        bool, typer.Option("--quote", help="Let the report quote a few of your records.")
    ] = False,
    force: Force = False,
    print_as_json: AsJson = False,
) -> None:
    """Compare tokenizers on your text: tokens, losses, records over a context length, and cost."""
    options.check(len(refs), corpus)
    if corpus and corpus.fraction < 1 and options.part in (None, "val"):
        raise InputError("corpus.sample_unused")
    if force and not (csv or report):
        raise InputError("comparison.force_without_file")
    if quote and not report:
        raise InputError("comparison.quote_without_report")
    if csv and report and csv.resolve() == report.resolve():
        raise InputError("comparison.same_file", path=csv)
    with progress_bar() as progress:
        tokenizers = [load_tokenizer(ref, progress=progress) for ref in refs]
        sheet, page = (
            guard(path, inputs=[corpus, *tokenizers], force=force) if path else None
            for guard, path in ((guard_file, csv), (guard_page, report))
        )
        comparison = compare(tokenizers, corpus, options, progress)
    rows = results(comparison, options)
    if sheet:
        sheet.write(csv_bytes(as_sheet(rows)))
    if page:
        from mmkit.comparison.report import report_html  # Plotly is slow to import.

        page.write(report_html(comparison, options.counted_on(corpus), options, quote=quote))
        note(f"Wrote {report}.")
    if print_as_json:
        print_json(as_json(rows))
    else:
        name = (corpus or Corpus()).name if options.text is None else "the text"
        records = f"{comparison.records:,} record{'s' * (comparison.records != 1)}"
        say(f"On {name}: {records}, {comparison.chars:,} characters\n")
        _print_tables(rows, options.context)
        _print_differences(comparison, rows)
        say(f"\n{verdict(comparison, rows)[0]}")
    show_findings(
        joined(findings(comparison, rows), *(output.findings for output in (sheet, page) if output))
    )


def _print_tables(rows: list[Result], context: int | None) -> None:
    shown = columns(rows)
    headings = [str(heading(column, context)) for column in shown]
    whole = [[row.tokenizer, *map(cells(row).get, shown)] for row in rows]
    print_table(("Tokenizer", *headings), whole)
    if len(rows[0].groups) > 1:
        say()
        by_group = [
            [name, row.tokenizer, *map(cells(row.groups[name]).get, shown)]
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
