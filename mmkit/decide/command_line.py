"""The commands that repeat a decision and carry it out."""

import shlex
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePath

from mmkit.corpus.corpus import Corpus
from mmkit.decide.options import model_to_adapt
from mmkit.decide.rule import Decision
from mmkit.model.config import MINIMIND3
from mmkit.model.pretrained import ModelShape
from mmkit.race.outcome import BUDGET_FLAGS, Race

_DIMENSION_FLAGS = {
    "--hidden": "hidden_size",
    "--layers": "num_hidden_layers",
    "--heads": "num_attention_heads",
    "--kv-heads": "num_key_value_heads",
}


def repeating_command(decision: Decision, corpus: Corpus, race: Race | None, *, paths: bool = True) -> str:
    """The `mm decide` command for this decision, quoted for a POSIX shell."""
    needs, model = decision.needs, decision.needs.model
    flags = [*_corpus_flags(corpus, paths), ("--borrowed", decision.survey.base.name)]
    if isinstance(model, ModelShape):
        flags.append(("--model", model.source))
    elif model != MINIMIND3:
        flags += [(flag, getattr(model, name)) for flag, name in _DIMENSION_FLAGS.items()]
    flags += [("--keep-weights", needs.keep_weights), ("--bpe-only", needs.bpe_only)]
    flags += [("--other-share", needs.other_share), ("--context", needs.context_tokens)]
    if race:
        flags += [(f"--{BUDGET_FLAGS[race.budget.kind]}", race.budget.amount), ("--seeds", race.seeds)]
    return _quoted(["mm", "decide"], flags)


def adapt_command(decision: Decision, corpus: Corpus) -> str:
    """The `mm adapt` command that teaches the model the recommended extension."""
    flags = [("--add", decision.added_tokens), *_corpus_flags(corpus, paths=True)]
    return _quoted(["mm", "adapt", model_to_adapt(decision) or "MODEL", "OUT"], flags)


def _quoted(start: list[str], flags: Iterable[tuple[str, object]]) -> str:
    """True stands for a flag without a value, and None or False for no flag."""
    given = ((flag, value) for flag, value in flags if value is not None and value is not False)
    return shlex.join(
        chain(start, *([flag] if value is True else [flag, str(value)] for flag, value in given))
    )


def _corpus_flags(corpus: Corpus, paths: bool) -> Iterator[tuple[str, object]]:
    def shown(path: str) -> str:
        return path if paths else PurePath(path).name

    yield "--corpus", corpus.name if corpus.is_built_in else None
    yield from (("--mix", f"{shown(path)}={share:.12g}") for path, share in corpus.mix)
    yield from (("--train", shown(path)) for path in corpus.train if not corpus.mix)
    yield from (("--val", shown(path)) for path in corpus.val)
    yield from (("--field", field) for field in corpus.fields)
    yield from {
        "--group-by": corpus.group_by,
        "--format": corpus.format,
        "--encoding": corpus.encoding,
        "--record": None if corpus.record == "line" else corpus.record,
        "--header": corpus.header is True,
        "--no-header": corpus.header is False,
        "--raw": corpus.raw,
        "--skip-bad": corpus.skip_bad,
        "--sample": None if corpus.fraction == 1 else corpus.fraction,
        "--seed": corpus.seed or None,
    }.items()
