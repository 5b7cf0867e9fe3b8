"""A decision as an HTML report, with the command that repeats it."""

from mmkit.corpus.corpus import Corpus
from mmkit.decide import figures, wording
from mmkit.decide.command_line import repeating_command
from mmkit.decide.rule import Decision
from mmkit.figure_style import Palette
from mmkit.i18n import Language, msg
from mmkit.race import figures as race_figures
from mmkit.race.outcome import Race
from mmkit.report.shell import Block, Chart, Content, Section, Text, report_page
from mmkit.size import korean_share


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
