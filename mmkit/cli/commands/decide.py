"""`mm decide`: keep, extend or retrain."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mmkit.cli.commands.race import Seeds, one_budget, warn_all
from mmkit.cli.options import TOKENIZER_HELP, AsJson, with_corpus
from mmkit.cli.output import note, print_json, print_table, progress_bar, say
from mmkit.corpus.corpus import Corpus
from mmkit.decide import figures
from mmkit.decide.options import build, decide
from mmkit.decide.rule import Decision, Needs
from mmkit.i18n import msg
from mmkit.lab.steps import borrowed_or_stand_in
from mmkit.model.config import MINIMIND3, MiniMindConfig
from mmkit.race import figures as race_figures
from mmkit.race.outcome import Race
from mmkit.store.results import load_result, save_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.formats.files import save_tokenizer


def _in(panel: str, about: str) -> Any:
    return typer.Option(help=about, rich_help_panel=panel)


@with_corpus
def command(
    corpus: Corpus,
    borrowed: Annotated[
        str | None,
        typer.Option(metavar="TOK", help=f"What you have: {TOKENIZER_HELP}", show_default="minimind"),
    ] = None,
    keep_weights: Annotated[
        bool, typer.Option("--keep-weights", help="Pretrained weights must stay.")
    ] = False,
    other_share: Annotated[
        float, typer.Option(help="The share of the model's text in other languages, 0 to 1.")
    ] = Needs.other_share,
    hidden: Annotated[int, _in("Model", "Hidden size.")] = MINIMIND3.hidden_size,
    layers: Annotated[int, _in("Model", "Layers.")] = MINIMIND3.num_hidden_layers,
    heads: Annotated[int, _in("Model", "Attention heads.")] = MINIMIND3.num_attention_heads,
    kv_heads: Annotated[int, _in("Model", "Key-value heads.")] = MINIMIND3.num_key_value_heads,
    seconds: Annotated[float | None, _in("Race", "Race the options for this long each.")] = None,
    tflop: Annotated[float | None, _in("Race", "Race them on equal compute.")] = None,
    megabytes: Annotated[float | None, _in("Race", "Race them on equal text.")] = None,
    seeds: Seeds = 1,
    out: Annotated[Path | None, typer.Option(help="Save the recommended tokenizer here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Recommend keeping, extending or retraining a tokenizer for a corpus and a model, and a size."""
    model = MiniMindConfig(hidden, layers, num_attention_heads=heads, num_key_value_heads=kv_heads)
    needs, amounts, workspace = (
        Needs(model, keep_weights, other_share),
        (seconds, tflop, megabytes),
        Workspace(),
    )
    budget = one_budget(*amounts) if amounts != (None, None, None) or seeds != 1 else None
    with progress_bar() as progress:
        base, why_not = borrowed_or_stand_in(borrowed, workspace, progress)
        decision = decide(corpus, needs, base=base, budget=budget, seeds=seeds, progress=progress)
        chosen = build(decision.chosen.candidate, base, corpus, progress=progress) if out else None
    raced = load_result(workspace, "race", Race) if decision.race_role != "none" else None
    stand_in = [msg("decide.stand_in", reason=why_not, name=base.name)] if why_not else []
    warn_all([*stand_in, *decision.survey.warnings, *(race_figures.warnings(raced) if raced else ())])
    if as_json:
        print_json(
            {
                "recommendation": decision.choice,
                "vocab_size": decision.chosen.candidate.vocab_size,
                "reasons": list(map(str, figures.reasons(decision))),
                "caveats": list(map(str, figures.caveats(decision))),
                "options": figures.rows(decision),
            }
        )
    else:
        _print(decision)
    if out and chosen:
        note(f"Saved {chosen.name} to {save_tokenizer(chosen, out)}")
    save_result(workspace, "decision", decision)


def _print(decision: Decision) -> None:
    headings, *lines = figures.table(decision, "en")
    print_table(headings, lines)
    say(f"\n{figures.headline(decision)}")
    for reason in figures.reasons(decision):
        say(f"- {reason}")
    say(f"\n{msg('decide.unknown')}")
    for caveat in figures.caveats(decision):
        say(f"- {caveat}")
