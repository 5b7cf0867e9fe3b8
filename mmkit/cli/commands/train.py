"""`mm train`: learn a vocabulary by a recipe, and save it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from mmkit.cli.options import AsJson, Force
from mmkit.cli.output import print_json, print_table, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.measure.training_report import source_rows, training_findings, validation_rates
from mmkit.tokenizer.formats.files import guard_tokenizer, save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.recipes.table import TrainOptions
from mmkit.training.sizes import parse_tokens
from mmkit.training.train import train


def command(
    vocab: Annotated[
        str, typer.Argument(metavar="VOCAB", help="The size with the special tokens, such as 6400 or 32k.")
    ],
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A .json file, or a folder that AutoTokenizer loads.")
    ],
    corpus: Corpus,
    options: TrainOptions,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train a tokenizer."""
    with progress_bar() as progress:
        like = None if options.like is None else load_tokenizer(options.like, progress=progress)
        output = guard_tokenizer(out, inputs=[corpus, like], force=force)
        tokenizer = train(parse_tokens(vocab), corpus, replace(options, like=like), progress=progress)
        path = save_tokenizer(tokenizer, output)
        findings = (*training_findings(tokenizer, corpus), *output.findings)
        sources, rates = source_rows(tokenizer, corpus), validation_rates(tokenizer, corpus, progress)
    show_findings(findings)
    if as_json:
        result = {"vocab_size": tokenizer.vocab_size, "path": str(path), **tokenizer.info}
        by_source = {"sources": sources, "validation_chars_per_token": rates}
        result |= {key: value for key, value in by_source.items() if value}
        print_json(result | {"warnings": list(map(str, findings))})
        return
    say(f"Saved {tokenizer.vocab_size:,} tokens ({tokenizer.info['recipe']}, on {corpus.name}) to {path}")
    if sources:
        _print_sources(sources, rates)


def _print_sources(sources: list[dict[str, Any]], rates: dict[str, float]) -> None:
    rows = []
    for source in sources:
        rate = source["training_chars_per_token"]
        figures = f"{source['share']:.1%}", f"{source['chars']:,}", f"{source['weight']:,.2f}"
        rows.append((source["name"], *figures, f"{rate:.3f}" if rate else "-"))
    say()
    print_table(("Source", "Share", "Characters", "Weight", "Chars/token on training text"), rows)
    if rates:
        say()
        print_table(
            ("Validation source", "Chars/token"), ((name, f"{rate:.3f}") for name, rate in rates.items())
        )
