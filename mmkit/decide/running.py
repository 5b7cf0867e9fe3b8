"""The whole decision: survey the options, race them, and save the one that is chosen."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from mmkit.corpus.corpus import Corpus
from mmkit.decide.rule import Decision, Needs, recommend
from mmkit.decide.survey import USUAL_OTHER_SHARE, build, run_trials, short_name, survey_of
from mmkit.errors import InputError
from mmkit.model.config import CONTEXT_TOKENS, MiniMindConfig
from mmkit.model.pretrained import Model, ModelShape, find_model
from mmkit.options import option
from mmkit.progress import Progress, silent
from mmkit.race.outcome import Race, RaceOptions
from mmkit.race.running import check_limits, race
from mmkit.store.results import load_result, origin_of, save_result
from mmkit.store.workspace import Workspace, check_room
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.hub import fetched_hub_ids
from mmkit.tokenizer.saved import save_named

# The options that give a MiniMind's dimensions, with the field of MiniMindConfig that each one sets.
DIMENSIONS = {
    "hidden": "hidden_size",
    "layers": "num_hidden_layers",
    "heads": "num_attention_heads",
    "kv_heads": "num_key_value_heads",
}


@dataclass(frozen=True)
class DecideOptions:
    model: str | None = option(
        None,
        "Your model: minimind (the default), a folder, a config.json or a Hugging Face id.",
        metavar="MODEL",
    )
    hidden: int | None = option(None, "Or a MiniMind's hidden size. Default: 768.")
    layers: int | None = option(None, "Its layers. Default: 8.")
    heads: int | None = option(None, "Its attention heads. Default: 8.")
    kv_heads: int | None = option(None, "Its key-value heads. Default: 4.")
    keep_weights: bool = option(
        False, "Pretrained weights must stay. This is the default if --model has weights."
    )
    from_scratch: bool = option(False, "The model will be trained anew, so its weights need not stay.")
    bpe_only: bool = option(False, "Leave out the compact recipe, which is not a BPE.")
    other_share: float | None = option(
        None, "The share of the model's text in other languages, 0 to 1. Default: the corpus's, or 0.1."
    )
    context: int = option(CONTEXT_TOKENS, "The context window, in tokens.")

    @cached_property
    def needs(self) -> Needs:
        """With the model loaded and the defaults worked out."""
        if self.keep_weights and self.from_scratch:
            raise InputError("decide.weights_and_scratch")
        given = {
            field: value for name, field in DIMENSIONS.items() if (value := getattr(self, name)) is not None
        }
        if self.model is not None and given:
            raise InputError("decide.model_and_dimensions")
        model = MiniMindConfig(**given) if self.model is None else find_model(self.model)
        keep_weights = self.keep_weights or (has_weights(model) and not self.from_scratch)
        other_share = USUAL_OTHER_SHARE if self.other_share is None else self.other_share
        return Needs(model, keep_weights, other_share, self.context, self.bpe_only)


def has_weights(model: Model) -> bool:
    return isinstance(model, ModelShape) and model.has_weights


def decide(
    base: Tokenizer,
    corpus: Corpus,
    options: DecideOptions,
    racing: RaceOptions | None = None,
    progress: Progress = silent,
) -> tuple[Decision, Race | None]:
    """Recommend keeping, extending or retraining `base`. Also returns the race that the decision heeds.

    With `racing`, the options are raced. Without it, the workspace's last race counts if it was theirs.
    """
    needs, workspace, raced = options.needs, Workspace(), None
    survey = survey_of(base, corpus, workspace, progress)
    if options.other_share is None:
        needs = replace(needs, other_share=survey.usual_share)
    size = recommend(survey, needs).offers["retrain"].candidate.vocab_size
    survey = replace(survey, trials=run_trials(size, needs.recipes, corpus, workspace, progress))
    if racing:
        raced = race_decision(recommend(survey, needs), base, corpus, racing, workspace, progress)
    else:
        with suppress(InputError):  # a damaged record of a race is no reason to give no answer
            raced = load_result(workspace, "race", Race)
    decision = recommend(survey, needs, raced)
    return decision, None if decision.race_role == "none" else raced


def race_decision(
    decision: Decision,
    base: Tokenizer,
    corpus: Corpus,
    options: RaceOptions,
    workspace: Workspace,
    progress: Progress = silent,
) -> Race:
    """Race the decision's options, and store the result as the workspace's last race."""
    check_limits(len(decision.racers), options, workspace)
    field = [build(candidate, base, corpus, workspace, progress) for candidate in decision.racers]
    result = replace(race(field, corpus, options, workspace, progress), survey=decision.survey.key)
    save_result(workspace, "race", result.without_paths(), origin_of(corpus, [base, *field]))
    return result.without_paths()


def save_decision(decision: Decision, base: Tokenizer, corpus: Corpus, workspace: Workspace) -> None:
    check_room(workspace)
    save_result(workspace, "decision", decision.without_paths(), origin_of(corpus, [base]))


def save_choice(
    decision: Decision, base: Tokenizer, corpus: Corpus, workspace: Workspace, progress: Progress = silent
) -> str:
    """Save the recommended tokenizer in the workspace. Returns its name there."""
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
