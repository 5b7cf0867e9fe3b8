"""`mm train`: learn a vocabulary by a recipe, and save it."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from mmkit.cli.options import AsJson, Memory, with_corpus
from mmkit.cli.output import print_json, print_table, progress_bar, say, warn
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.measure.training_sources import source_results
from mmkit.measure.training_warnings import training_warnings
from mmkit.store.paths import user_path
from mmkit.tokenizer.formats.files import read_record, save_tokenizer
from mmkit.tokenizer.formats.patterns import PATTERNS
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.memory import parse_size
from mmkit.training.patterns import DIGITS
from mmkit.training.recipes.table import NORMALIZERS, RECIPES
from mmkit.training.sizes import parse_tokens
from mmkit.training.train import train


@with_corpus
def command(
    vocab: Annotated[
        str, typer.Argument(metavar="VOCAB", help="The size with the special tokens, such as 6400 or 32k.")
    ],
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A .json file, or a folder that AutoTokenizer loads.")
    ],
    corpus: Corpus,
    recipe: Annotated[str, typer.Option(metavar="R", help=f"{', '.join(RECIPES)}.")] = "minimind",
    memory: Memory = None,
    special_token: Annotated[
        list[str] | None,
        typer.Option(metavar="TOKEN", help="Replaces the recipe's special tokens; repeat it, in id order."),
    ] = None,
    add_special_token: Annotated[
        list[str] | None,
        typer.Option(metavar="TOKEN", help="Adds to the recipe's special tokens; repeatable."),
    ] = None,
    reserve: Annotated[int, typer.Option(metavar="N", help="Keep N spare ids for tokens added later.")] = 0,
    like: Annotated[
        str | None,
        typer.Option(
            metavar="TOK", help="Take over its added tokens at the same ids, its roles and its chat template."
        ),
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|REGEX", help=f"What cuts words: {', '.join(PATTERNS)} or a regex. Default: gpt2."
        ),
    ] = None,
    digits: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(DIGITS), help="The most digits in a token. Default: as the pattern cuts them."
        ),
    ] = None,
    normalizer: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{', '.join(NORMALIZERS)}. Default: the recipe's.")
    ] = None,
    min_frequency: Annotated[
        int | None, typer.Option(metavar="N", help="Learn nothing rarer than this. Default: the recipe's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train a tokenizer on all of the training text."""
    _check_place(user_path(out))
    with progress_bar() as progress:
        tokenizer = train(
            parse_tokens(vocab),
            corpus,
            recipe=recipe,
            special_tokens=special_token or None,
            add_special_tokens=add_special_token or (),
            reserve=reserve,
            like=None if like is None else load_tokenizer(like, progress=progress),
            pattern=pattern,
            digits=digits,
            normalizer=normalizer,
            min_frequency=min_frequency,
            memory_bytes=None if memory is None else parse_size(memory),
            progress=progress,
        )
    path = save_tokenizer(tokenizer, out)
    warnings = [str(warning) for warning in training_warnings(tokenizer, corpus)]
    for warning in warnings:
        warn(warning)
    with progress_bar() as progress:
        by_source = source_results(tokenizer, corpus, progress)
    if as_json:
        result = {"vocab_size": tokenizer.vocab_size, "path": str(path), **tokenizer.info, **by_source}
        print_json(result | {"warnings": warnings})
        return
    say(f"Saved {tokenizer.vocab_size:,} tokens ({tokenizer.info['recipe']}, on {corpus.name}) to {path}")
    if by_source:
        _print_sources(by_source)


def _print_sources(by_source: dict[str, Any]) -> None:
    rows = []
    for source in by_source["sources"]:
        rate = source["training_chars_per_token"]
        figures = f"{source['share']:.1%}", f"{source['chars']:,}", f"{source['weight']:,.2f}"
        rows.append((source["name"], *figures, f"{rate:.3f}" if rate else "-"))
    say()
    print_table(("Source", "Share", "Characters", "Weight", "Chars/token on training text"), rows)
    if rates := by_source.get("validation_chars_per_token"):
        say()
        print_table(
            ("Validation source", "Chars/token"), ((name, f"{rate:.3f}") for name, rate in rates.items())
        )


def _check_place(out: Path) -> None:
    """Saving would find these faults too, but only after a training that may take an hour."""
    is_file = out.suffix.lower() == ".json"
    if is_file and out.is_dir():
        raise InputError("store.is_a_folder", path=out)
    folder = out.absolute().parent if is_file else out.absolute()
    nearest = next((path for path in (folder, *folder.parents) if path.exists()), folder)
    if not nearest.is_dir():
        raise InputError("store.not_a_folder", path=nearest)
    if not os.access(nearest, os.W_OK):
        raise InputError("store.no_permission", path=out)
    if not is_file and (out / "tokenizer.json").exists() and not read_record(out):
        raise InputError("store.foreign_file", path=out / "tokenizer.json")
