"""Train the same small model on each tokenizer, and score them all on the same held-out bytes."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import zip_longest
from os import PathLike

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import Passages, count_chars, sample_for_learning, sample_passages, without_quotes
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.measure.damage import Damage, find_damage
from mmkit.model.config import SMALL, MiniMindConfig, count_parameters
from mmkit.progress import Progress, Step, silent
from mmkit.race import text
from mmkit.race.outcome import USUAL_AMOUNTS, Budget, Entrant, Race, RaceOptions, Run, Score
from mmkit.store.results import origin_of, save_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.pieces import token_bytes

TRAINING_BYTES = 32_000_000  # a model on two cores reads this much in a quarter of an hour
HELD_OUT_BYTES = 24_000  # scored several times a run, so it has to be quick
# What lossy tokenizers change: rare syllables, loose jamo, compatibility signs, capitals and spacing.
_PROBES = ("똠얌꿍 뷁", "ㅋㅋㅠㅠ ㈜", "Seoul 漢字 🙂", "두  칸\t띄고\n줄 바꿈")
_SAMPLE, _USUAL = Corpus(), RaceOptions()


def race(
    tokenizers: Sequence[Tokenizer | str | PathLike[str]],
    corpus: Corpus = _SAMPLE,
    options: RaceOptions = _USUAL,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Race:
    """Race SMALL under each tokenizer with the seeds from `corpus.seed` up. Each Step's detail is the race so far."""
    check_limits(len(tokenizers), options, workspace)
    budget, seeds = options.budget, options.seeds
    field = [load_tokenizer(each, workspace=workspace, progress=progress) for each in tokenizers]
    for tokenizer in field:  # before a large corpus is read
        _refuse_lossy(tokenizer)
    progress(Step(msg("race.starting")))
    # By default torch's threads spin while they wait, which slows a race twentyfold once a core is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from mmkit.model.inference import best_device  # loads torch, or says how to install it
    from mmkit.race.training import warm_up

    held_out = sample_passages(corpus, "val", HELD_OUT_BYTES, progress)
    entrants = tuple(_entrant(tokenizer, held_out) for tokenizer in field)
    # A large text budget gets a larger sample, so that its models do not read the same text twice.
    wanted_bytes = min(int(budget.amount * 1e6), 8 * TRAINING_BYTES) if budget.kind == "text" else 0
    # What the models write is stored and exported, so they must not learn anyone's name or number.
    training = sample_for_learning(corpus, max(TRAINING_BYTES, wanted_bytes), progress)
    result = Race(
        corpus.name,
        budget,
        seeds,
        best_device(),
        training_bytes=text.size_bytes(training.texts),
        held_out_bytes=text.size_bytes(held_out.texts),
        overlap_share=training.records.share_of(held_out.records),
        entrants=entrants,
        held_out_chars=count_chars(held_out.texts),
        notes=training.findings,
    )
    warm_up(SMALL, result.device)
    for seed in range(corpus.seed, corpus.seed + seeds):
        for lane, tokenizer in enumerate(field):
            result = _run(result, lane, tokenizer, seed, training.texts, held_out.texts, progress)
    if corpus.is_built_in:
        return result
    unquoted = (replace(each, sample=without_quotes(each.sample, training.texts)) for each in result.entrants)
    return replace(result, entrants=tuple(unquoted))


def race_and_save(
    tokenizers: list[Tokenizer],
    corpus: Corpus,
    options: RaceOptions,
    workspace: Workspace,
    progress: Progress = silent,
) -> Race:
    result = race(tokenizers, corpus, options, workspace, progress)
    save_race(result, corpus, workspace)
    return result


def save_race(result: Race, corpus: Corpus, workspace: Workspace) -> None:
    save_result(workspace, "race", result.without_paths(), origin_of(corpus, result.entrants))


def check_limits(entrants: int, options: RaceOptions, workspace: Workspace | None) -> None:
    """Refuse too many tokenizers, and a race that is longer than a guest may run."""
    if not 1 <= entrants <= limits.MAX_RACE_TOKENIZERS:
        raise InputError("race.bad_field", count=entrants, limit=limits.MAX_RACE_TOKENIZERS)
    if allowed := workspace and workspace.rights.race_budgets:
        most = Budget(options.budget.kind, allowed * USUAL_AMOUNTS[options.budget.kind])
        if options.budget.amount * options.seeds * entrants > most.amount:
            raise InputError("race.too_long_for_guest", limit=most.in_words())


def lost_text(tokenizer: Tokenizer, passages: Sequence[str] = ()) -> Damage | None:
    """An example of what the tokenizer does not give back, from a few hard cases or else from these passages.

    A decision stores the example, so one from the passages is cut down to the first characters that differ.
    """
    if damage := find_damage(tokenizer, (each + text.SEPARATOR for each in _PROBES)):
        return damage
    if damage := find_damage(tokenizer, (each + text.SEPARATOR for each in passages)):
        at = next(
            at for at, (one, other) in enumerate(zip_longest(damage.before, damage.after)) if one != other
        )
        return Damage(damage.before[at : at + 2], damage.after[at : at + 2])
    return None


def _refuse_lossy(tokenizer: Tokenizer, passages: Sequence[str] = ()) -> None:
    if damage := lost_text(tokenizer, passages):
        raise InputError("race.lossy", name=tokenizer.name, damage=damage)


def _config(tokenizer: Tokenizer) -> MiniMindConfig:
    # A tokenizer may skip some ids, and the model needs a row for the highest one.
    return replace(SMALL, vocab_size=len(token_bytes(tokenizer)))


def _entrant(tokenizer: Tokenizer, held_out: Passages) -> Entrant:
    _refuse_lossy(tokenizer, held_out.texts)
    tokens = len(text.encode(tokenizer, held_out.texts))
    return Entrant(
        tokenizer.name,
        tokenizer.sha256,
        tokenizer.vocab_size,
        count_parameters(_config(tokenizer)).total,
        tokens,
        text.size_bytes(held_out.texts) / tokens,
        share_seen(tokenizer, held_out),
    )


def _run(
    result: Race,
    lane: int,
    tokenizer: Tokenizer,
    seed: int,
    training: list[str],
    held_out: list[str],
    progress: Progress,
) -> Race:
    """Train one more model for the entrant at index `lane`, and return the race with that run added."""
    from mmkit.model.network import new_model
    from mmkit.race.training import train_and_score, write_sample

    entrant, detail = result.entrants[lane], asdict(result)
    done, runs = sum(len(each.runs) for each in result.entrants), result.seeds * len(result.entrants)
    stage = msg("race.training", name=tokenizer.name, run=done + 1, runs=runs)

    def report(share: float) -> None:
        if result.budget.kind == "seconds":
            each = result.budget.amount
            progress(Step(stage, (done + share) * each, runs * each, "seconds", detail))
        else:
            progress(Step(stage, done + share, runs, "share", detail))

    def entered(changed: Entrant) -> Race:
        return replace(result, entrants=(*result.entrants[:lane], changed, *result.entrants[lane + 1 :]))

    model = new_model(_config(tokenizer), seed=seed).to(result.device)
    points: tuple[Score, ...] = ()
    for point in train_and_score(model, tokenizer, training, held_out, result.budget, seed, report):
        points += (point,)
        ran = replace(entrant, runs=(*entrant.runs, Run(seed, points)))
        detail = asdict(entered(ran))
    report(1.0)
    return entered(ran if entrant.runs else replace(ran, sample=write_sample(model, tokenizer, seed)))


def share_seen(tokenizer: Tokenizer, held_out: Passages) -> float:
    """The share of the held-out records that the tokenizer is known to have been trained on."""
    return tokenizer.trained_on.share_of(held_out.records) if tokenizer.trained_on else 0.0
