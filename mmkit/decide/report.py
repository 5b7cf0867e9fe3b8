"""A decision to pass on: the HTML report, and the commands that repeat it and carry it out."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from itertools import chain

from mmkit.corpus.corpus import Corpus
from mmkit.decide import figures, wording
from mmkit.decide.rule import Decision
from mmkit.decide.running import DIMENSIONS, has_weights, model_to_adapt
from mmkit.figure_style import Palette
from mmkit.i18n import Language, msg
from mmkit.model.config import MINIMIND3
from mmkit.model.pretrained import ModelShape
from mmkit.race import figures as race_figures
from mmkit.race.outcome import BUDGET_FLAGS, Race
from mmkit.report.shell import Block, Chart, Content, Section, Text, report_page
from mmkit.size import korean_share
from mmkit.store.paths import without_path


def report_html(decision: Decision, corpus: Corpus, race: Race | None, language: Language = "en") -> bytes:
    """The report, opening in `language`."""
    race = race if decision.race_role != "none" else None
    command = repeating_command(decision, corpus, race)
    return report_page(lambda each: _content(decision, race, command, each), language)


def _content(decision: Decision, race: Race | None, command: str, language: Language) -> Content:
    palette = Palette()
    yield Section(msg("decide.question"), [Block([wording.headline(decision)], style="verdict")])
    yield from (Block([warning], style="warning") for warning in decision.survey.warnings)
    yield Block(wording.reasons(decision), style="steps")
    yield Section(msg("decide.report_inputs"), [Block(table=_inputs(decision), style="terms")])
    yield Section(msg("decide.report_options"), [Block(table=figures.table(decision, language))])
    yield from (Block([sentence]) for sentence in wording.notes(decision))
    yield Chart(figures.figure(decision, language, palette), wording.figure_caption(decision))
    if shares := decision.survey.trials.shares:
        size = shares.sizes[0]
        yield Section(msg("size.korean_share_heading"), [Block([korean_share.trade_sentence(shares, size)])])
        figure = korean_share.by_share_figure(shares, size, language)
        yield Chart(figure, [korean_share.method_sentence(shares)])
    if race:
        yield Section(msg("race.heading"), [Block([sentence]) for sentence in race_figures.sentences(race)])
        yield Chart(race_figures.figure(race, language, palette))
        yield Block(table=race_figures.table(race, language))
    yield Section(msg("decide.unknown"), [Block(wording.caveats(decision), style="bullets")])
    yield Section(msg("decide.how"), [Block(wording.rule_steps(), style="steps")])
    yield Section(msg("decide.report_command"), [Block([command], style="code")])


def _inputs(decision: Decision) -> list[tuple[Text, Text]]:
    survey, needs = decision.survey, decision.needs
    return [
        (
            msg("decide.report_corpus"),
            msg("decide.corpus_size", name=survey.corpus, chars=survey.training_chars),
        ),
        (msg("decide.base"), survey.base.name),
        (msg("model.label"), wording.model_in_words(needs.model)),
        (msg("decide.keep_weights"), msg("decide.yes" if needs.keep_weights else "decide.no")),
        (msg("decide.bpe_only"), msg("decide.yes" if needs.bpe_only else "decide.no")),
        (msg("decide.other_share"), f"{needs.other_share:.0%}"),
        (msg("decide.context"), f"{needs.context_tokens:,}"),
    ]


def repeating_command(decision: Decision, corpus: Corpus, race: Race | None) -> str:
    """The `mm decide` command for a report, quoted for a POSIX shell. It names files without their folders."""
    needs, model = decision.needs, decision.needs.model
    flags = [*_corpus_flags(corpus, without_path), ("--borrowed", decision.survey.base.name)]
    if isinstance(model, ModelShape):
        flags.append(("--model", without_path(model.location or model.source)))
    elif model != MINIMIND3:
        flags += [
            (f"--{name.replace('_', '-')}", getattr(model, field)) for name, field in DIMENSIONS.items()
        ]
    flags += [("--keep-weights", needs.keep_weights), ("--bpe-only", needs.bpe_only)]
    flags.append(("--from-scratch", has_weights(model) and not needs.keep_weights))
    flags += [("--other-share", needs.other_share), ("--context", needs.context_tokens)]
    if race:
        flags += [(f"--{BUDGET_FLAGS[race.budget.kind]}", race.budget.amount), ("--seeds", race.seeds)]
    return _quoted(["mm", "decide"], flags)


def adapt_command(decision: Decision, corpus: Corpus) -> str:
    """The `mm adapt` command that teaches the model the recommended extension."""
    flags = [("--add", decision.added_tokens), *_corpus_flags(corpus, str)]
    return _quoted(["mm", "adapt", model_to_adapt(decision) or "MODEL", "OUT"], flags)


def _quoted(start: list[str], flags: Iterable[tuple[str, object]]) -> str:
    """The command as a shell line. A value of True gives a bare flag, and None or False leaves the flag out."""
    given = ((flag, value) for flag, value in flags if value is not None and value is not False)
    return shlex.join(
        chain(start, *([flag] if value is True else [flag, str(value)] for flag, value in given))
    )


def _corpus_flags(corpus: Corpus, shown: Callable[[str], str]) -> Iterator[tuple[str, object]]:
    """The flags that give this corpus, with each path as `shown` writes it."""
    yield "--corpus", corpus.name if corpus.is_built_in else None
    yield from (("--mix", f"{shown(path)}={share:.12g}") for path, share in corpus.mix)
    yield from (("--train", shown(path)) for path in corpus.train if not corpus.mix)
    yield from (("--val", shown(path)) for path in corpus.val)
    yield from (("--field", field) for field in corpus.fields)
    yield "--no-header", corpus.header is False
    unused = ("group_by", "holdout") if corpus.val or corpus.is_built_in else ("group_by",)
    for field in fields(corpus):
        value = getattr(corpus, field.name)
        if field.name not in ("name", "mix", "train", "val", "field", *unused) and value != field.default:
            yield field.metadata["flag"].name or f"--{field.name.replace('_', '-')}", value
