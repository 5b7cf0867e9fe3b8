"""Turns a command's typed parameters into its flags, and holds the arguments that several commands share."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import Field, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import typer

from mmkit.cli.output import note, progress_bar, show_findings
from mmkit.corpus import open_korean
from mmkit.corpus.cluster import on_cluster
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.run import corpus_run
from mmkit.errors import InputError
from mmkit.options import Flag
from mmkit.store.paths import user_path

TOKENIZER_HELP = "minimind, bytes, a saved name, a tokenizer.json, a folder or a Hugging Face id."
TokenizerRef = Annotated[str, typer.Argument(metavar="TOK", help=TOKENIZER_HELP)]
Memory = Annotated[
    str | None,
    typer.Option(metavar="SIZE", help="The most memory to use, such as 2GiB. Default: half the machine's."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a file that mm did not write. An input is never replaced.")
]

_Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Read the corpus on this Dask cluster.", rich_help_panel="Corpus"),
]

_ON_CLUSTER = ("count", "train", "extend", "measure", "encode")  # the commands that take --scheduler
_SEEDED = ("race", "decide", "adapt")  # the commands that train a model, and so have a use for --seed
_BY_SOURCE = (
    "corpus",
    "measure",
    "compare",
    "lab",
    "check",
)  # those that report by source, or check such a report
_LEARNING = (
    "train",
    "extend",
    "count",
    "sweep",
    "lesson",
    "trim",
    "lab",
    "check",
    *_SEEDED,
)  # those that take --keep-personal


def with_flags(command: Callable[..., None], command_name: str) -> Callable[..., None]:
    """The command as Typer needs it: each parameter that is a dataclass of options becomes one flag a field.

    Such a parameter gets its own default, if it has one, when none of its flags is given. "~" is expanded in
    every Path. After a command that was given a corpus, what reading it found is shown.
    """
    own = inspect.signature(command).parameters
    groups = {name: kind for name, parameter in own.items() if (kind := _options_class(parameter.annotation))}

    @wraps(command)
    def run(**typed: Any) -> None:
        with corpus_run() if Corpus in groups.values() else nullcontext():
            with_arguments(typed)

    def with_arguments(typed: dict[str, Any]) -> None:
        arguments = {name: _expanded(value) for name, value in typed.items()}
        scheduler = arguments.pop("scheduler", None)
        for name, kind in groups.items():
            given = dict(_given(name, kind, arguments))
            if not given and own[name].default is not inspect.Parameter.empty:
                arguments[name] = own[name].default
            else:
                arguments[name] = _corpus(given, command_name) if kind is Corpus else kind(**given)
        has_corpus = any(isinstance(value, Corpus) for value in arguments.values())
        with on_cluster(scheduler), _showing_findings() if has_corpus else nullcontext():
            command(**arguments)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own.values() if p.name not in groups]
    parameters += [_parameter(name, kind, field) for name, kind in groups.items() for field in _flags(kind)]
    if command_name in _ON_CLUSTER:
        parameters.append(
            inspect.Parameter(
                "scheduler", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_Scheduler
            )
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


@contextmanager
def _showing_findings() -> Iterator[None]:
    def show() -> None:
        if held_out := read.held_out():
            note(held_out)
        show_findings(read.findings())

    with corpus_run() as read:
        try:
            yield
        except typer.Exit:  # a check that failed has read the corpus too
            show()
            raise
        show()


def _options_class(annotation: Any) -> Any:
    """The dataclass in an annotation such as `Corpus` or `Corpus | None`, if there is one."""
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and is_dataclass(kind)), None)


def _flags(kind: Any) -> list[Field[Any]]:
    return [field for field in fields(kind) if "flag" in field.metadata]


def _parameter(group: str, kind: Any, field: Field[Any]) -> inspect.Parameter:
    """A field as a Typer option. Its default is None, so that a flag that was not typed can be told apart."""
    flag: Flag = field.metadata["flag"]
    hint = get_type_hints(kind)[field.name]
    name, choices = flag.name or f"--{field.name.replace('_', '-')}", (hint, *get_args(hint))
    typed: Any = str if flag.parse else hint
    if repeated := next((choice for choice in choices if get_origin(choice) is tuple), None):
        typed = list[str if flag.parse else get_args(repeated)[0]]  # type: ignore[misc]
    elif bool in choices and field.default is not False and not flag.name:
        name = f"{name}/--no-{name[2:]}"
    has_default = (
        isinstance(field.default, int | float) and not isinstance(field.default, bool) and field.default
    )
    declared = typer.Option(
        name,
        help=f"{flag.help} Default: {field.default:g}."
        if has_default and "Default" not in flag.help
        else flag.help,
        metavar=flag.metavar,
        show_default=False,
        rich_help_panel="Corpus" if kind is Corpus else None,
    )
    annotation = Annotated[typed | None, declared]
    return inspect.Parameter(
        f"{group}_{field.name}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _given(group: str, kind: Any, arguments: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Takes a group's flags out of `arguments`, and yields the field and value of each one that was typed."""
    for field in _flags(kind):
        value, parse = arguments.pop(f"{group}_{field.name}"), field.metadata["flag"].parse
        if value is not None and value != []:
            yield field.name, parse(value) if parse else tuple(value) if isinstance(value, list) else value


def _expanded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_expanded, value))
    return user_path(value) if isinstance(value, Path) else value


def _corpus(given: dict[str, Any], command_name: str) -> Corpus:
    if "keep_personal" in given and command_name not in _LEARNING:
        raise InputError("corpus.learns_nothing", command=command_name)
    if "fraction" in given and command_name == "measure":
        raise InputError("corpus.sample_unused")
    if "name" in given and given.keys() & {"train", "val", "mix"}:
        raise InputError("corpus.named_and_files")
    if given.keys() >= {"train", "mix"}:
        raise InputError("corpus.mix_and_train")
    corpus = Corpus(**given)
    corpus.refuse_unused_options(is_seeded=command_name in _SEEDED)
    if "holdout" in given and (corpus.val or corpus.is_built_in):
        raise InputError("corpus.holdout_unused")
    if corpus.group_by and command_name not in _BY_SOURCE and not (command_name == "train" and corpus.mix):
        raise InputError("corpus.group_unused", command=command_name)
    if corpus.name == open_korean.NAME:
        with progress_bar() as progress:
            open_korean.prepare(progress=progress)
    return corpus
