"""The commands as functions, for notebooks and programs. They take names where the library takes objects."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import wraps
from operator import index
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from mmkit.adaptation.outcome import Adaptation, AdaptOptions
from mmkit.corpus.cluster import on_cluster
from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.run import corpus_run
from mmkit.errors import InputError, explained
from mmkit.findings import FindingWarning, joined
from mmkit.i18n import Message
from mmkit.measure import doctor as checking
from mmkit.measure import metrics
from mmkit.measure.extension_checks import check_extension
from mmkit.measure.training_report import training_findings
from mmkit.size import sweep as sweeping
from mmkit.store.outputs import guard_page
from mmkit.store.paths import user_path
from mmkit.tokenizer import spans
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats import files
from mmkit.tokenizer.load import TokenizerLike, load_tokenizer
from mmkit.training import extension
from mmkit.training import train as training
from mmkit.training.memory import parse_size
from mmkit.training.recipes.table import TrainOptions
from mmkit.training.sizes import parse_tokens

if TYPE_CHECKING:
    from mmkit.comparison.results import Result
    from mmkit.lab.check import StepCheck
    from mmkit.trimming.outcome import Trimming

CorpusLike = Corpus | str
P = ParamSpec("P")
R = TypeVar("R")
_PATH_PARAMETERS = ("out", "folder")


def _bytes(memory: str | int | None) -> int | None:
    return parse_size(memory) if isinstance(memory, str) else memory


def _tokens(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _corpus(corpus: CorpusLike, *, is_seeded: bool = False, keep_personal: bool = False) -> Corpus:
    corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    corpus.refuse_unused_options(is_seeded=is_seeded)
    return replace(corpus, keep_personal=True) if keep_personal else corpus


def public(function: Callable[P, R]) -> Callable[P, R]:
    """What every function of the API does around its work.

    Before it, "~" is expanded in each path, and a `scheduler` is connected. After it, the result's findings and
    those of reading the corpus become Python warnings, and a result with a field `findings` gets them all.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if name in _PATH_PARAMETERS and value:
                bound.arguments[name] = user_path(value)
        with explained(), on_cluster(bound.arguments.get("scheduler")), corpus_run() as read:
            result: Any = function(*bound.args, **bound.kwargs)
            findings = joined(read.findings(), getattr(result, "findings", ()))
        _warn(findings)
        if "findings" in getattr(result, "__dataclass_fields__", ()) and findings != result.findings:
            result = replace(result, findings=findings)
        return cast(R, result)

    return call


def _warn(findings: Iterable[Message], stacklevel: int = 3) -> None:
    for finding in findings:
        warnings.warn(str(finding), FindingWarning, stacklevel=stacklevel)


@public
def save_tokenizer(tokenizer: TokenizerLike, out: str | PathLike[str], *, force: bool = False) -> Path:
    """Write tokenizer.json alone if `out` ends in .json, else a folder that AutoTokenizer loads."""
    loaded = load_tokenizer(tokenizer)
    output = files.guard_tokenizer(out, inputs=[loaded], force=force)
    files.save_tokenizer(loaded, output)
    _warn(output.findings, stacklevel=4)
    return output.path


@public
def split(tokenizer: TokenizerLike, text: str, *, literal_special: bool = False) -> spans.Split:
    """How `text` is cut. In a notebook the result draws itself; `.ids` has the ids."""
    return spans.split(load_tokenizer(tokenizer), text, literal_special=literal_special)


@public
def train(
    vocab_size: int | str,
    corpus: CorpusLike = "sample",
    *,
    recipe: str = "minimind",
    special_tokens: Sequence[str] | None = None,
    add_special_tokens: Sequence[str] = (),
    reserve: int = 0,
    like: TokenizerLike | None = None,
    pattern: str | None = None,
    digits: str | None = None,
    normalizer: str | None = None,
    min_frequency: int | None = None,
    memory: str | int | None = None,
    keep_personal: bool = False,
    scheduler: str | None = None,
) -> Tokenizer:
    """Train on the corpus's training part. What it holds out stays unseen, for `measure_tokenizer`."""
    text = _corpus(corpus, keep_personal=keep_personal)
    options = TrainOptions(
        recipe=recipe,
        memory_bytes=_bytes(memory),
        special_tokens=None if special_tokens is None else _tokens(special_tokens),
        add_special_tokens=_tokens(add_special_tokens),
        reserve=index(reserve),
        like=like,
        pattern=pattern,
        digits=digits,
        normalizer=normalizer,
        min_frequency=min_frequency,
    )
    size = parse_tokens(vocab_size) if isinstance(vocab_size, str) else index(vocab_size)
    tokenizer = training.train(size, text, options)
    return tokenizer.changed(findings=training_findings(tokenizer, text))


@public
def extend(
    tokenizer: TokenizerLike,
    add: int,
    corpus: CorpusLike = "sample",
    *,
    memory: str | int | None = None,
    keep_personal: bool = False,
    scheduler: str | None = None,
) -> Tokenizer:
    """A BPE with `add` more tokens, learnt on the corpus's training part."""
    text = _corpus(corpus, keep_personal=keep_personal)
    extended = extension.extend(load_tokenizer(tokenizer), index(add), text, memory_bytes=_bytes(memory))
    return extended.changed(findings=training_findings(extended, text))


@public
def measure_tokenizer(
    tokenizer: TokenizerLike, corpus: CorpusLike = "sample", *, scheduler: str | None = None
) -> metrics.Measurement:
    """Compression and the other measures on the validation part, overall and in `.by_source`."""
    text = _corpus(corpus)
    return metrics.measure(load_tokenizer(tokenizer), text)


@public
def compare(
    tokenizers: Sequence[TokenizerLike],
    corpus: CorpusLike | None = None,
    *,
    text: str | None = None,
    by_line: bool = False,
    part: Part | None = None,
    context: int | None = None,
    price: float | Sequence[float | None] | None = None,
    volume: int | None = None,
    report: str | PathLike[str] | None = None,
    quote: bool = False,
    force: bool = False,
) -> "list[Result]":
    """Each tokenizer's figures on a part of the corpus ("val" by default), or on `text`, in the order given.

    `volume` is the records of a month. `report` names an HTML page to write, which quotes text only with `quote`.
    """
    from mmkit.comparison import counting, results

    refs = [tokenizers] if isinstance(tokenizers, str | PathLike | Tokenizer) else list(tokenizers)
    prices = tuple(price) if isinstance(price, Iterable) else (price,)
    options, records = (
        counting.CompareOptions(
            text, by_line, part, context, prices, None if volume is None else index(volume)
        ),
        None if corpus is None else _corpus(corpus),
    )
    options.check(len(refs), records)
    if quote and not report:
        raise InputError("comparison.quote_without_report")
    loaded = [load_tokenizer(ref) for ref in refs]
    page = guard_page(report, inputs=[records, *loaded], force=force) if report else None
    comparison = counting.compare(loaded, records, options)
    rows = results.results(comparison, options)
    if page:
        from mmkit.comparison.report import report_html

        page.write(report_html(comparison, options.counted_on(records), options, quote=quote))
    _warn(joined(results.findings(comparison, rows), page.findings if page else ()), stacklevel=4)
    return rows


@public
def encode(
    tokenizer: TokenizerLike,
    out: str | PathLike[str],
    corpus: CorpusLike = "sample",
    *,
    shard_tokens: int | None = None,
    eos: str | None = None,
    bos: bool | str = False,
    force: bool = False,
    scheduler: str | None = None,
) -> Path:
    """Write the corpus to the folder `out` as shards of token ids. `bos` is True or a token."""
    from mmkit.shards import ShardOptions, write_shards

    size = ShardOptions.shard_tokens if shard_tokens is None else index(shard_tokens)
    options = ShardOptions(size, eos, bool(bos), bos if isinstance(bos, str) else None)
    shards = write_shards(load_tokenizer(tokenizer), out, _corpus(corpus), options, force=force)
    _warn(shards.findings, stacklevel=4)
    return shards.folder


@public
def adapt(
    model: str | PathLike[str],
    out: str | PathLike[str],
    corpus: CorpusLike = "sample",
    *,
    add: int | None = None,
    tokenizer: TokenizerLike | None = None,
    minutes: float = AdaptOptions.minutes,
    prompt: str = AdaptOptions.prompt,
    control: bool = False,
    swap: bool = False,
    keep_personal: bool = False,
    force: bool = False,
) -> Adaptation:
    """Teach a pretrained model new Korean tokens and write it to the folder `out`, as `mm adapt` does."""
    from mmkit.adaptation import running

    options = AdaptOptions(None if add is None else index(add), minutes, prompt, control, swap)
    extended = None if tokenizer is None else load_tokenizer(tokenizer)
    text = _corpus(corpus, is_seeded=True, keep_personal=keep_personal)
    return running.adapt(fspath(model), out, text, options, extended, force=force)


@public
def trim(
    model: str | PathLike[str],
    out: str | PathLike[str],
    corpus: CorpusLike = "sample",
    *,
    size: int | str | None = None,
    keep_personal: bool = False,
    force: bool = False,
) -> "Trimming":
    """Write to the folder `out` the model without the tokens that your languages do not need, as `mm trim` does."""
    from mmkit.trimming import running

    tokens, text = None if size is None else parse_tokens(size), _corpus(corpus, keep_personal=keep_personal)
    return running.trim(fspath(model), out, text, tokens, force=force, planned=lambda found: _warn(found, 6))


@public
def sweep(
    sizes: Iterable[int],
    corpus: CorpusLike = "sample",
    *,
    recipe: str = "minimind",
    keep_personal: bool = False,
) -> dict[int, float]:
    """Validation chars/token at each vocabulary size, from one training."""
    swept = sweeping.run_sweep(sizes, _corpus(corpus, keep_personal=keep_personal), recipe=recipe)
    _warn(swept.findings, stacklevel=4)
    return {row.requested_size: row.chars_per_token for row in swept.rows}


@public
def doctor(tokenizer: TokenizerLike, *, base: TokenizerLike | None = None) -> list[checking.Diagnosis]:
    """Each check, with `.check`, `.ok` and `.example`. With `base`, those of an extension too."""
    if base is not None:
        return check_extension(load_tokenizer(tokenizer), load_tokenizer(base))
    return checking.doctor(load_tokenizer(tokenizer))


@public
def export(
    out: str | PathLike[str],
    corpus: CorpusLike = "sample",
    *,
    borrowed: TokenizerLike | None = None,
    data: bool | None = None,
    lesson: bool = True,
    keep_personal: bool = False,
    force: bool = False,
) -> Path:
    """Write the lab's artifacts to the folder `out`, as `mm lab` does."""
    from mmkit.lab.export import LabOptions, export_artifacts

    done = export_artifacts(
        Path(out), _corpus(corpus, keep_personal=keep_personal), LabOptions(borrowed, data, force, lesson)
    )
    _warn(done.findings, stacklevel=4)
    return done.folder


@public
def handout(
    out: str | PathLike[str],
    corpus: CorpusLike = "sample",
    *,
    borrowed: TokenizerLike | None = None,
    keep_personal: bool = False,
    force: bool = False,
) -> Path:
    """Write the students' task and its inputs to the folder `out`, as `mm lab --handout` does."""
    from mmkit.lab.handout import LabOptions, write_handout

    done = write_handout(
        Path(out), _corpus(corpus, keep_personal=keep_personal), LabOptions(borrowed, force=force)
    )
    _warn(done.findings, stacklevel=4)
    return done.folder


@public
def lesson(
    out: str | PathLike[str],
    corpus: CorpusLike = "sample",
    *,
    borrowed: TokenizerLike | None = None,
    keep_personal: bool = False,
    force: bool = False,
) -> Path:
    """Write the lesson to the HTML file `out`, as `mm lesson` does."""
    from mmkit.teaching.building import write_lesson

    path, findings = write_lesson(out, _corpus(corpus, keep_personal=keep_personal), borrowed, force=force)
    _warn(findings, stacklevel=4)
    return path


@public
def check(
    folder: str | PathLike[str], corpus: CorpusLike | None = None, *, borrowed: TokenizerLike | None = None
) -> "list[StepCheck]":
    """Recompute a lab's folder, as `mm check` does. Each step has `.file`, `.ok` and `.findings`."""
    from mmkit.lab.check import check_folder

    graded = check_folder(folder, None if corpus is None else _corpus(corpus), borrowed=borrowed)
    _warn(graded.notes, stacklevel=4)
    return graded.steps
