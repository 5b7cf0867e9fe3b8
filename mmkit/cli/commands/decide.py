"""`mm decide`: keep, extend or retrain."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from mmkit.cli.commands.race import Seeds, one_budget, warn_all
from mmkit.cli.options import TOKENIZER_HELP, AsJson, with_corpus
from mmkit.cli.output import note, print_json, print_table, progress_bar, say
from mmkit.corpus.corpus import Corpus
from mmkit.decide import figures, wording
from mmkit.decide.command_line import adapt_command
from mmkit.decide.measuring import build
from mmkit.decide.options import decide
from mmkit.decide.report import report_html
from mmkit.decide.rule import Decision, Needs
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.lab.steps import borrowed_or_stand_in
from mmkit.model.config import MiniMindConfig
from mmkit.model.pretrained import Model, ModelShape, load_shape
from mmkit.progress import Progress
from mmkit.race import figures as race_figures
from mmkit.race.outcome import Race
from mmkit.size import share_figures
from mmkit.size.drawing import band_sentence
from mmkit.size.optimal import optimal_band
from mmkit.store.atomic import write_bytes
from mmkit.store.paths import user_path
from mmkit.store.results import load_result, origin_of, save_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer


def _in(panel: str, about: str, **more: Any) -> Any:
    return typer.Option(help=about, rich_help_panel=panel, **more)


@with_corpus
def command(
    corpus: Corpus,
    borrowed: Annotated[
        str | None,
        typer.Option(
            metavar="TOK", help=f"What you have: {TOKENIZER_HELP}", show_default="the model's, or minimind"
        ),
    ] = None,
    keep_weights: Annotated[
        bool, typer.Option("--keep-weights", help="Pretrained weights must stay.")
    ] = False,
    bpe_only: Annotated[
        bool, typer.Option("--bpe-only", help="Leave out the compact recipe, which is not a BPE.")
    ] = False,
    other_share: Annotated[
        float | None,
        typer.Option(
            help="The share of the model's text in other languages, 0 to 1.", show_default="the mix's, or 0.1"
        ),
    ] = None,
    model: Annotated[
        str | None,
        _in("Model", "Your model: a config.json, its folder or a Hugging Face id.", metavar="CONFIG"),
    ] = None,
    hidden: Annotated[int | None, _in("Model", "Or a MiniMind's hidden size.", show_default="768")] = None,
    layers: Annotated[int | None, _in("Model", "Its layers.", show_default="8")] = None,
    heads: Annotated[int | None, _in("Model", "Its attention heads.", show_default="8")] = None,
    kv_heads: Annotated[int | None, _in("Model", "Its key-value heads.", show_default="4")] = None,
    context: Annotated[int, _in("Model", "The context window, in tokens.")] = Needs.context_tokens,
    seconds: Annotated[float | None, _in("Race", "Race the options for this long each.")] = None,
    tflop: Annotated[float | None, _in("Race", "Race them on equal compute.")] = None,
    megabytes: Annotated[float | None, _in("Race", "Race them on equal text.")] = None,
    seeds: Seeds = 1,
    out: Annotated[Path | None, typer.Option(help="Save the recommended tokenizer here.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write one page to pass on.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Recommend keeping, extending or retraining a tokenizer for a corpus and a model, and a size."""
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError("decide.report_not_html", path=report)
    shape = _model(
        model,
        hidden_size=hidden,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=kv_heads,
    )
    needs = Needs(
        shape, keep_weights, Needs.other_share if other_share is None else other_share, context, bpe_only
    )
    amounts, workspace = (seconds, tflop, megabytes), Workspace()
    budget = one_budget(*amounts) if amounts != (None, None, None) or seeds != 1 else None
    with progress_bar() as progress:
        base, stand_in = _base(borrowed, shape, workspace, progress)
        decision = decide(
            corpus,
            needs,
            base=base,
            follow_mix=other_share is None,
            budget=budget,
            seeds=seeds,
            progress=progress,
        )
        chosen = build(decision.chosen.candidate, base, corpus, progress=progress) if out else None
    race = load_result(workspace, "race", Race) if decision.race_role != "none" else None
    warnings = [*stand_in, *decision.survey.warnings]
    if race:
        warnings += [*race_figures.warnings(race), *([] if race.counts else [race_figures.verdict(race)])]
    warn_all(warnings)
    if as_json:
        print_json(_as_json(decision, warnings))
    else:
        _print(decision, corpus)
    if out and chosen:
        note(f"Saved {chosen.name} to {save_tokenizer(chosen, out)}")
    if report:
        write_bytes(user_path(report), report_html(decision, corpus, race))
        note(f"Wrote the report to {report}")
    save_result(workspace, "decision", decision, origin_of(corpus, [base]))


def _model(ref: str | None, **dimensions: int | None) -> Model:
    given = {name: value for name, value in dimensions.items() if value is not None}
    if ref is not None and given:
        raise InputError("decide.model_and_dimensions")
    return MiniMindConfig(**given) if ref is None else load_shape(ref)


def _base(
    borrowed: str | None, model: Model, workspace: Workspace, progress: Progress
) -> tuple[Tokenizer, list[Message]]:
    """The tokenizer to keep, and a warning if it is a stand-in. A model's folder or Hub id brings its own."""
    if borrowed is None and isinstance(model, ModelShape) and model.location:
        with suppress(InputError):
            return load_tokenizer(model.location, progress=progress), []
    base, why_not = borrowed_or_stand_in(borrowed, workspace, progress)
    return base, [msg("decide.stand_in", reason=why_not, name=base.name)] if why_not else []


def _as_json(decision: Decision, warnings: list[Message]) -> dict[str, object]:
    band, shares = optimal_band(decision.needs.model), decision.survey.trials.shares
    return {
        "recommendation": decision.choice,
        "vocab_size": decision.chosen.candidate.vocab_size,
        "trusted": decision.trusted,
        "reasons": list(map(str, wording.reasons(decision))),
        "notes": list(map(str, wording.notes(decision))),
        "caveats": list(map(str, wording.caveats(decision))),
        "warnings": list(dict.fromkeys(map(str, warnings))),
        "options": figures.rows(decision),
        "model": asdict(decision.needs.model),
        "compute_optimal_sizes": band and band.sizes,
        "korean_shares": share_figures.rows(shares) if shares else [],
    }


def _print(decision: Decision, corpus: Corpus) -> None:
    say(msg("decide.for_model", model=wording.model_in_words(decision.needs.model)))
    headings, *lines = figures.table(decision, "en")
    print_table(headings, lines)
    say(f"\n{wording.headline(decision)}")
    for sentence in (
        *wording.reasons(decision),
        *wording.notes(decision),
        band_sentence(decision.needs.model),
    ):
        say(f"- {sentence}")
    if about_shares := wording.share_caption(decision):
        say(f"- {' '.join(map(str, about_shares))}")
    if decision.choice == "extend" and decision.trusted:
        say(f"\n{msg('decide.adapt_why')} {msg('decide.adapt_command')}")
        say(f"    {adapt_command(decision, corpus)}")
    say(f"\n{msg('decide.unknown')}")
    for caveat in wording.caveats(decision):
        say(f"- {caveat}")
