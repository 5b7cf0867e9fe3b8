"""`mm decide`: keep, extend or retrain."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.commands.race import show_without_overlap
from mmkit.cli.options import TOKENIZER_HELP, AsJson, Force
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.decide import figures, wording
from mmkit.decide.report import adapt_command, report_html
from mmkit.decide.rule import Decision
from mmkit.decide.running import DecideOptions, decide, save_decision
from mmkit.decide.survey import build
from mmkit.errors import InputError
from mmkit.findings import Findings, joined
from mmkit.i18n import msg
from mmkit.model.pretrained import Model, ModelShape
from mmkit.progress import Progress
from mmkit.race import figures as race_figures
from mmkit.race.outcome import RaceOptions
from mmkit.size import korean_share
from mmkit.size.figures import band_sentence
from mmkit.size.tradeoff import optimal_band
from mmkit.store.outputs import guard_page
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import guard_tokenizer, save_tokenizer
from mmkit.tokenizer.load import borrowed_or_stand_in, load_tokenizer


def command(
    corpus: Corpus,
    options: DecideOptions,
    racing: RaceOptions | None = None,
    borrowed: Annotated[
        str | None,
        typer.Option(
            metavar="TOK", help=f"What you have: {TOKENIZER_HELP}", show_default="the model's, or minimind"
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Save the recommended tokenizer here.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write one page to pass on.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Recommend keeping, extending or retraining a tokenizer, and a size. A budget or --seeds also races them."""
    if force and not (out or report):
        raise InputError("decide.force_unused")
    if out and report and out.resolve().is_relative_to(report.resolve()):
        raise InputError("decide.same_output", path=report)
    model = options.needs.model
    with progress_bar() as progress:
        base, stand_in = _base(borrowed, model, progress)
        inputs = (corpus, base, options.model)
        tokenizer_output = guard_tokenizer(out, inputs=inputs, force=force) if out else None
        report_output = guard_page(report, inputs=inputs, force=force) if report else None
        decision, race = decide(base, corpus, options, racing, progress)
        chosen = build(decision.chosen.candidate, base, corpus, progress=progress) if out else None
    findings = joined(stand_in, decision.survey.warnings, race_figures.findings(race) if race else ())
    if as_json and not decision.trusted:
        findings += (wording.headline(decision),)
    show_without_overlap(findings)
    if as_json:
        print_json(_as_json(decision, base, findings))
    else:
        _print(decision, corpus)
    if tokenizer_output and chosen:
        note(f"Saved {chosen.name} to {save_tokenizer(chosen, tokenizer_output)}")
        doubt = [] if decision.trusted else [msg("decide.saved_unrecommended", name=chosen.name)]
        show_findings([*tokenizer_output.findings, *doubt])
    if report_output:
        report_output.write(report_html(decision, corpus, race))
        note(f"Wrote the report to {report}")
        show_findings(report_output.findings)
    save_decision(decision, base, corpus, Workspace())


def _base(borrowed: str | None, model: Model, progress: Progress) -> tuple[Tokenizer, Findings]:
    """The tokenizer to keep, and a warning if it is a stand-in. A model's folder or Hub id brings its own."""
    why_not_own = None
    if borrowed is None and isinstance(model, ModelShape) and model.location:
        try:
            return load_tokenizer(model.location, progress=progress), ()
        except InputError as error:
            why_not_own = error.message
    base, why_not_minimind = borrowed_or_stand_in(borrowed, Workspace(), progress)
    reasons = {"decide.no_own_tokenizer": why_not_own, "decide.stand_in": why_not_minimind}
    return base, tuple(msg(key, reason=reason, name=base.name) for key, reason in reasons.items() if reason)


def _as_json(decision: Decision, base: Tokenizer, findings: Findings) -> dict[str, object]:
    band, shares = optimal_band(decision.needs.model), decision.survey.trials.shares
    kept, *changes = figures.rows(decision)
    return {
        "recommendation": decision.choice if decision.trusted else None,
        "vocab_size": decision.chosen.candidate.vocab_size,
        "trusted": decision.trusted,
        "verdict": str(wording.headline(decision)),
        "keep_weights": decision.needs.keep_weights,
        "reasons": list(map(str, wording.reasons(decision))),
        "notes": list(map(str, wording.notes(decision))),
        "caveats": list(map(str, wording.caveats(decision))),
        "warnings": list(map(str, findings)),
        "options": [kept | {"tokenizer": base.name}, *changes],  # by the name that was typed
        "model": asdict(decision.needs.model),
        "compute_optimal_sizes": band and band.sizes,
        "korean_shares": korean_share.rows(shares) if shares else [],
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
