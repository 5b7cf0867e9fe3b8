"""A decision as one HTML page that needs no network, with the command that repeats it."""

from itertools import count
from pathlib import Path

import jinja2
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from mmkit import __version__
from mmkit.corpus.corpus import Corpus
from mmkit.decide import figures, wording
from mmkit.decide.command_line import repeating_command
from mmkit.decide.rule import Decision
from mmkit.figure_style import Palette
from mmkit.i18n import LANGUAGES, Language, Message, msg, words
from mmkit.race.interface import Race
from mmkit.race.interface import figures as race_figures
from mmkit.size.interface import share_figures


def report_html(
    decision: Decision, corpus: Corpus, race: Race | None, language: Language = "en", *, paths: bool = True
) -> bytes:
    """The page in both languages, `language` first. Without `paths`, the corpus's files go by their names."""
    race, numbers, palette = race if decision.race_role != "none" else None, count(), Palette()

    def draw(figure: Figure) -> str:
        options = {"displayModeBar": False, "responsive": True}
        return figure.update_layout(template="plotly_white").to_html(
            options, include_plotlyjs=False, full_html=False, div_id=f"figure-{next(numbers)}"
        )

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template(
        "report.html"
    )
    return template.render(
        languages=sorted(LANGUAGES, key=lambda each: each != language),
        title=msg("decide.question"),
        headings=_headings(),
        inputs=_inputs(decision),
        command=repeating_command(decision, corpus, race, paths=paths),
        version=__version__,
        decision=decision,
        race=race,
        palette=palette,
        figures=figures,
        wording=wording,
        race_figures=race_figures,
        share_figures=share_figures,
        plotly_js=get_plotlyjs(),
        words=words,
        draw=draw,
    ).encode()


def _headings() -> dict[str, Message]:
    return {
        "inputs": msg("decide.report_inputs"),
        "options": msg("decide.report_options"),
        "shares": msg("size.korean_share_heading"),
        "race": msg("race.heading"),
        "caveats": msg("decide.unknown"),
        "rule": msg("decide.how"),
        "command": msg("decide.report_command"),
    }


def _inputs(decision: Decision) -> list[tuple[Message, Message | str]]:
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
