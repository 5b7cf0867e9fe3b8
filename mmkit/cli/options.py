"""Arguments that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from mmkit.cli.output import note, progress_bar, warn
from mmkit.corpus import open_korean
from mmkit.corpus.audit import Audit
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.mix import parse_mix
from mmkit.errors import InputError
from mmkit.i18n import msg

TOKENIZER_HELP = "minimind, bytes, a saved name, a tokenizer.json, a folder or a Hugging Face id."
TokenizerRef = Annotated[str, typer.Argument(metavar="TOK", help=TOKENIZER_HELP)]
Memory = Annotated[
    str | None,
    typer.Option(metavar="SIZE", help="The most memory to use, such as 2GiB. Default: half the machine's."),
]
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
    mix: Annotated[
        list[str] | None,
        _option(metavar="PATH=SHARE", help="A source and its share of the training text; repeatable."),
    ] = None,
    val: Annotated[
        list[str] | None, _option(metavar="PATH", help="Validation file, folder or glob; repeatable.")
    ] = None,
    field: Annotated[
        list[str] | None, _option(metavar="NAME", help="A column or JSON path that holds text; repeatable.")
    ] = None,
    group_by: Annotated[
        str | None, _option(metavar="FIELD", help="Report by this column or key, such as domain.")
    ] = None,
    file_format: Annotated[
        str | None, _option("--format", metavar="NAME", help="Read every file as this format, such as text.")
    ] = None,
    encoding: Annotated[
        str | None, _option(metavar="NAME", help="The files' encoding, such as cp932. Default: detected.")
    ] = None,
    record: Annotated[
        str, _option(metavar="line|paragraph|file", help="What one record of plain text is.")
    ] = "line",
    header: Annotated[
        bool | None, _option("--header/--no-header", help="Whether a table's first row names its columns.")
    ] = None,
    raw: Annotated[bool, _option("--raw", help="Keep decomposed Hangul as it is.")] = False,
    skip_bad: Annotated[bool, _option("--skip-bad", help="Count broken records and go on.")] = False,
    sample: Annotated[float, _option(metavar="FRACTION", help="Use this share of the training text.")] = 1.0,
    seed: Annotated[int, _option(help="Makes a sample, or a race, repeatable.")] = 0,
) -> Corpus | None:
    if corpus_name is not None and (train or val or mix):
        raise InputError("corpus.named_and_files")
    if corpus_name is None and not (train or val or mix) and sample == 1:
        return None
    if train and mix:
        raise InputError("corpus.mix_and_train")
    return Corpus(
        name="sample" if corpus_name is None else corpus_name,  # a corpus of files is named after them
        train=tuple(train or ()),
        val=tuple(val or ()),
        field=tuple(field or ()),
        raw=raw,
        skip_bad=skip_bad,
        fraction=sample,
        seed=seed,
        format=file_format,
        encoding=encoding,
        record=record,
        header=header,
        group_by=group_by,
        mix=parse_mix(mix or ()),
    )


def _tell(audit: Audit) -> None:
    if audit.held_out:
        note(msg("corpus.held_out"))
    for message in audit.warnings():
        warn(message)


def with_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `corpus` parameter with the corpus options.

    Given none of them, the command gets that parameter's default if it has one, and else the sample.
    After it, stderr tells what its reading repaired, skipped or held out, and whether the two parts overlap.
    """
    own = inspect.signature(command).parameters
    options = inspect.signature(_corpus).parameters

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in options}
        corpus = _corpus(**given)
        if corpus is None and own["corpus"].default is inspect.Parameter.empty:
            corpus = Corpus(seed=given["seed"])
        if corpus and corpus.name == open_korean.NAME:
            with progress_bar() as progress:
                open_korean.prepare(progress=progress)
        audit = Audit(corpus or Corpus())
        try:
            command(corpus=corpus and audit.corpus, **arguments)
        except typer.Exit:  # a check that found a fault has read the corpus too
            _tell(audit)
            raise
        _tell(audit)

    parameters = [
        p.replace(kind=p.KEYWORD_ONLY) for p in (*own.values(), *options.values()) if p.name != "corpus"
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run
