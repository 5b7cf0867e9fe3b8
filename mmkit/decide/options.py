"""Train and measure the three options on a corpus, race them, and make the one that is chosen."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import xxhash

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.decide.rule import Decision, Needs, recommend
from mmkit.decide.survey import Candidate, Option, Survey
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.languages.interface import ENGLISH, usual_text
from mmkit.measure.curve import token_counts, tokens_by_size
from mmkit.progress import Progress, Step, silent
from mmkit.race.interface import Budget, Race, check_terms, lost_text, race, take_sample
from mmkit.store.guests import check_room
from mmkit.store.results import load_result, save_result
from mmkit.store.workspace import Workspace, safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import MINIMIND, save_named
from mmkit.training.extension import check_extendable, extend
from mmkit.training.train import train

# Powers of two and the halfway points, from 256 to 131,072: the vocabulary sizes, and the tokens to add.
STEPS = tuple(sorted({base << power for power in range(10) for base in (256, 384)} - {384 << 9}))
HELD_OUT_BYTES = 2_000_000  # enough for chars/token to settle in its second decimal
_CHARS_PER_ID = 20  # no size is tried that leaves fewer training characters than this for each id
_SAMPLE, _USUAL = Corpus(), Needs()


def decide(
    corpus: Corpus = _SAMPLE,
    needs: Needs = _USUAL,
    *,
    base: Tokenizer | str = MINIMIND,
    budget: Budget | None = None,
    seeds: int = 1,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Decision:
    """Recommend keeping, extending or retraining `base`.

    With a budget the options are raced. Without one, the workspace's last race counts if it was theirs.
    """
    workspace = workspace or Workspace()
    if budget:
        check_terms(1, budget, seeds, workspace)
    tokenizer = (
        load_tokenizer(base, workspace=workspace, progress=progress) if isinstance(base, str) else base
    )
    decision = recommend(_survey(tokenizer, corpus, workspace, progress), needs)
    if budget:
        result = _race(decision, tokenizer, corpus, budget, seeds, workspace, progress)
        return recommend(decision.survey, needs, result)
    with suppress(InputError):  # a damaged record of a race is no reason to give no answer
        return recommend(decision.survey, needs, load_result(workspace, "race", Race))
    return decision


def survey(base: str, corpus: Corpus, workspace: Workspace, progress: Progress = silent) -> Survey:
    return _survey(load_tokenizer(base, workspace=workspace), corpus, workspace, progress)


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
    base, candidate = (
        load_tokenizer(decision.survey.base.name, workspace=workspace),
        decision.chosen.candidate,
    )
    tokenizer = build(candidate, base, corpus, workspace, progress)
    check_room(workspace, len(tokenizer.source))
    return save_named(tokenizer, f"{_stem(base)}-kept" if tokenizer is base else candidate.name, workspace)


def build(
    candidate: Candidate,
    base: Tokenizer,
    corpus: Corpus,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """The very tokenizer that was measured: a shorter training gives the first merges of a longer one."""
    if candidate.option == "keep":
        return base
    made = _train(candidate.option, candidate.vocab_size, base, corpus, workspace, progress)
    return made.changed(name=candidate.name)


def _train(
    option: Option,
    size: int,
    base: Tokenizer,
    corpus: Corpus,
    workspace: Workspace | None,
    progress: Progress,
) -> Tokenizer:
    if option == "extend":
        return extend(
            base, size - base.vocab_size, corpus, part="train", workspace=workspace, progress=progress
        )
    return train(size, corpus, part="train", workspace=workspace, progress=progress)


def _stem(base: Tokenizer) -> str:
    """The last part of a path or Hub id, short enough to take an ending."""
    path = base.name.replace("\\", "/").removesuffix("/tokenizer.json").removesuffix(".json").rstrip("/")
    return safe_name(path.rpartition("/")[2][:40])


def _survey(base: Tokenizer, corpus: Corpus, workspace: Workspace, progress: Progress) -> Survey:
    held_out = take_sample(corpus, "val", HELD_OUT_BYTES, progress)
    training = take_sample(corpus, "train", 0, progress)
    parallel = usual_text(download=False)
    texts = (held_out.passages, parallel.sentences[ENGLISH])
    warnings, not_extendable = [], None
    if seen := held_out.share_seen_by(base):
        warnings.append(msg("race.trained_on_held_out", name=base.name, share=seen))
    if overlap := training.records.share_of(held_out.records):
        warnings.append(msg("race.overlap", share=overlap))
    if damage := lost_text(base, held_out.passages):
        warnings.append(msg("decide.lossy_base", name=base.name, damage=damage))
    steps = [step for step in STEPS if step <= max(training.total_chars // _CHARS_PER_ID, 1024)]

    def ladder(option: Option, sizes: list[int]) -> tuple[Candidate, ...]:
        largest = _train(option, sizes[-1], base, corpus, workspace, progress)
        if dropped := largest.info["dropped_share"]:
            warnings.append(msg("decide.dropped", share=dropped))
        progress(Step(msg("decide.measuring")))
        return _at_sizes(option, largest, sizes, base, texts)

    retrainings, extensions = ladder("retrain", steps[1:]), tuple[Candidate, ...]()
    if not (not_extendable := _why_not_extendable(base)):
        sizes = [min(base.vocab_size + step, limits.MAX_VOCAB_SIZE) for step in steps]
        extensions = tuple(c for c in ladder("extend", sizes) if c.vocab_size > base.vocab_size)
        not_extendable = None if extensions else msg("decide.nothing_to_add", name=base.name)
    korean, english = (sum(map(len, each)) / max(base.count_tokens(each), 1) for each in texts)
    parts = (base.sha256, corpus.fingerprint("train"), corpus.fingerprint("val"))
    return Survey(
        xxhash.xxh3_128_hexdigest(" ".join(parts).encode()),
        corpus.name,
        parallel.name,
        training.total_chars,
        Candidate("keep", base.name, base.vocab_size, korean, english),
        extensions,
        retrainings,
        bool(damage),
        not_extendable,
        tuple({warning.key: warning for warning in warnings}.values()),
    )


def _why_not_extendable(base: Tokenizer) -> Message | None:
    try:
        check_extendable(base)
    except InputError as refusal:
        return refusal.message
    return None


def _at_sizes(
    option: Option, largest: Tokenizer, sizes: list[int], base: Tokenizer, texts: Sequence[Sequence[str]]
) -> tuple[Candidate, ...]:
    """One encoding of each text gives every size. Where pairs ran out, the last is the actual size."""
    korean, english = (sum(map(len, t)) / tokens_by_size(largest, token_counts(largest, t)) for t in texts)
    return tuple(
        Candidate(
            option,
            f"{_stem(base)}+{size - base.vocab_size}" if option == "extend" else f"retrained-{size}",
            size,
            float(korean[size]),
            float(english[size]),
        )
        for size in sorted({min(size, largest.vocab_size) for size in sizes})
    )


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
    save_result(workspace, "race", result)
    return result
