"""Arguments that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from mmkit.corpus.corpus import Corpus

TOKENIZER_HELP = "minimind, bytes, a saved name, a tokenizer.json, a folder or a Hugging Face id."
TokenizerRef = Annotated[str, typer.Argument(metavar="TOK", help=TOKENIZER_HELP)]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Corpus", **settings)


def _corpus(
    corpus_name: Annotated[
        str | None, _option("--corpus", help="sample (the default) or open-korean.")
    ] = None,
    train: Annotated[
        list[str] | None, _option(metavar="PATH", help="Training file, folder or glob; repeatable.")
    ] = None,
    val: Annotated[
        list[str] | None, _option(metavar="PATH", help="Validation file, folder or glob; repeatable.")
    ] = None,
    field: Annotated[
        str | None, _option(metavar="NAME", help="The column or key that holds the text.")
    ] = None,
    raw: Annotated[bool, _option("--raw", help="Keep decomposed Hangul as it is.")] = False,
    skip_bad: Annotated[bool, _option("--skip-bad", help="Count broken records and go on.")] = False,
    sample: Annotated[float, _option(metavar="FRACTION", help="Use this share of the training text.")] = 1.0,
    seed: Annotated[int, _option(help="Makes a sample, or a race, repeatable.")] = 0,
) -> Corpus | None:
    if not (corpus_name or train or val) and sample == 1:
        return None
    name = corpus_name or (Path((train or val or [""])[0]).name if train or val else "sample")
    return Corpus(name, tuple(train or ()), tuple(val or ()), field, raw, skip_bad, sample, seed)


def with_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `corpus` parameter with the corpus options.

    Given none of them, the command gets that parameter's default if it has one, and else the sample.
    """
    own = inspect.signature(command).parameters
    options = inspect.signature(_corpus).parameters

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in options}
        corpus = _corpus(**given)
        if corpus is None and own["corpus"].default is inspect.Parameter.empty:
            corpus = Corpus(seed=given["seed"])
        command(corpus=corpus, **arguments)

    parameters = [
        p.replace(kind=p.KEYWORD_ONLY) for p in (*own.values(), *options.values()) if p.name != "corpus"
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run
