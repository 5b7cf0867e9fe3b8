"""The whole decision: survey the options, race them, and save the one that is chosen."""

from contextlib import suppress
from dataclasses import replace

from mmkit.corpus.corpus import Corpus
from mmkit.decide.measuring import build, run_trials, short_name, survey_of
from mmkit.decide.rule import Decision, Needs, recommend
from mmkit.errors import InputError
from mmkit.model.pretrained import ModelShape
from mmkit.progress import Progress, silent
from mmkit.race.outcome import Budget, Race
from mmkit.race.running import check_terms, race
from mmkit.store.guests import check_room
from mmkit.store.results import load_result, origin_of, save_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.hub import fetched_hub_ids
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import MINIMIND, save_named

_SAMPLE, _USUAL = Corpus(), Needs()


def decide(
    corpus: Corpus = _SAMPLE,
    needs: Needs = _USUAL,
    *,
    base: Tokenizer | str = MINIMIND,
    follow_mix: bool = False,
    budget: Budget | None = None,
    seeds: int = 1,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Decision:
    """Recommend keeping, extending or retraining `base`.

    With `follow_mix`, a corpus that mixes languages sets the share of other languages in place of `needs`.
    With a budget the options are raced. Without one, the workspace's last race counts if it was theirs.
    """
    workspace = workspace or Workspace()
    if budget:
        check_terms(1, budget, seeds, workspace)
    tokenizer = load_tokenizer(base, workspace=workspace, progress=progress)
    survey = survey_of(tokenizer, corpus, workspace, progress)
    if follow_mix:
        needs = replace(needs, other_share=survey.usual_share)
    size = recommend(survey, needs).offers["retrain"].candidate.vocab_size
    survey = replace(survey, trials=run_trials(size, needs.allows_compact, corpus, workspace, progress))
    decision = recommend(survey, needs)
    if budget:
        return recommend(
            survey, needs, _race(decision, tokenizer, corpus, budget, seeds, workspace, progress)
        )
    with suppress(InputError):  # a damaged record of a race is no reason to give no answer
        return recommend(survey, needs, load_result(workspace, "race", Race))
    return decision


def race_options(
    decision: Decision,
    corpus: Corpus,
    budget: Budget,
    seeds: int,
    workspace: Workspace,
    progress: Progress = silent,
) -> Race:
    base = load_tokenizer(decision.survey.base.name, workspace=workspace)
    return _race(decision, base, corpus, budget, seeds, workspace, progress)


def save_choice(decision: Decision, corpus: Corpus, workspace: Workspace, progress: Progress = silent) -> str:
    """Save the recommended tokenizer in the workspace. Returns its name there."""
    base = load_tokenizer(decision.survey.base.name, workspace=workspace)
    tokenizer = build(decision.chosen.candidate, base, corpus, workspace, progress)
    check_room(workspace, len(tokenizer.source))
    return save_named(
        tokenizer, f"{short_name(base)}-kept" if tokenizer is base else tokenizer.name, workspace
    )


def model_to_adapt(decision: Decision) -> str | None:
    """The folder or Hub id of the model that needs the extension, if the decision names one."""
    if isinstance(model := decision.needs.model, ModelShape) and model.location:
        return model.location
    return name if (name := decision.survey.base.name) in fetched_hub_ids() else None


def _race(
    decision: Decision,
    base: Tokenizer,
    corpus: Corpus,
    budget: Budget,
    seeds: int,
    workspace: Workspace,
    progress: Progress,
) -> Race:
    check_terms(len(decision.racers), budget, seeds, workspace)
    field = [build(candidate, base, corpus, workspace, progress) for candidate in decision.racers]
    result = race(field, corpus, budget=budget, seeds=seeds, workspace=workspace, progress=progress)
    result = replace(result, survey=decision.survey.key)
    save_result(workspace, "race", result, origin_of(corpus, [base, *field]))
    return result
