"""Train the candidates of a survey, and measure them on held-out text."""

from collections.abc import Sequence
from dataclasses import dataclass

import xxhash

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import by_language, sample_passages
from mmkit.decide.survey import Candidate, Option, Survey, Trials
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.languages.parallel_text import ENGLISH, usual_text
from mmkit.measure.curve import tokens_by_size
from mmkit.progress import Progress, Step, silent
from mmkit.race.running import lost_text, share_seen
from mmkit.size.korean_share import share_study
from mmkit.store.workspace import Workspace, safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import BYTES
from mmkit.training.extension import check_extendable, extend
from mmkit.training.train import train

# Powers of two and the halfway points, from 256 to 131,072: the vocabulary sizes, and the tokens to add.
STEPS = tuple(sorted({base << power for power in range(10) for base in (256, 384)} - {384 << 9}))
HELD_OUT_BYTES = 2_000_000  # enough for chars/token to settle in its second decimal
_CHARS_PER_ID = 20  # no size is tried that leaves fewer training characters than this for each id


@dataclass(frozen=True)
class _HeldOut:
    """The two texts that every candidate is measured on."""

    korean: Sequence[str]
    english: Sequence[str]
    english_source: str
    mixed: bool = False  # whether both are from the corpus

    def candidate(self, option: Option, tokenizer: Tokenizer, *, compact: bool = False) -> Candidate:
        korean, english = (
            sum(map(len, texts)) / max(tokenizer.count_tokens(texts), 1)
            for texts in (self.korean, self.english)
        )
        return Candidate(option, tokenizer.name, tokenizer.vocab_size, korean, english, compact)


def _held_out(corpus: Corpus, passages: Sequence[str], progress: Progress) -> _HeldOut:
    """A mix that holds both is measured on its own Korean and its own other text."""
    if corpus.mix and (own := by_language(corpus, "val", HELD_OUT_BYTES, progress)).korean and own.other:
        return _HeldOut(own.korean, own.other, corpus.name, mixed=True)
    parallel = usual_text(download=False)
    return _HeldOut(passages, parallel.sentences[ENGLISH], parallel.name)


def survey(base: str, corpus: Corpus, workspace: Workspace, progress: Progress = silent) -> Survey:
    """`survey_of` as a job, which is given names and not tokenizers."""
    return survey_of(load_tokenizer(base, workspace=workspace), corpus, workspace, progress)


def survey_of(base: Tokenizer, corpus: Corpus, workspace: Workspace, progress: Progress = silent) -> Survey:
    sample = sample_passages(corpus, "val", HELD_OUT_BYTES, progress)
    training = sample_passages(corpus, "train", 0, progress)
    held_out, warnings = _held_out(corpus, sample.texts, progress), []
    if seen := share_seen(base, sample):
        warnings.append(msg("race.trained_on_held_out", name=base.name, share=seen))
    if overlap := training.records.share_of(sample.records):
        warnings.append(msg("race.overlap", share=overlap))
    if damage := lost_text(base, sample.texts):
        warnings.append(msg("decide.lossy_base", name=base.name, damage=damage))
    steps = [step for step in STEPS if step <= max(training.total_chars // _CHARS_PER_ID, 1024)]

    def ladder(option: Option, sizes: list[int]) -> tuple[Candidate, ...]:
        largest = _train(option, sizes[-1], base, corpus, workspace, progress)
        if dropped := largest.info["dropped_share"]:
            warnings.append(msg("decide.dropped", share=dropped))
        progress(Step(msg("decide.measuring")))
        return _at_sizes(option, largest, sizes, base, held_out)

    retrainings, extensions = ladder("retrain", steps[1:]), tuple[Candidate, ...]()
    if not (not_extendable := _why_not_extendable(base)):
        sizes = [min(base.vocab_size + step, limits.MAX_VOCAB_SIZE) for step in steps]
        extensions = tuple(c for c in ladder("extend", sizes) if c.vocab_size > base.vocab_size)
        not_extendable = None if extensions else msg("decide.nothing_to_add", name=base.name)
    parts = (base.sha256, corpus.fingerprint("train"), corpus.fingerprint("val"))
    return Survey(
        key=xxhash.xxh3_128_hexdigest(" ".join(parts).encode()),
        corpus=corpus.name,
        english=held_out.english_source,
        training_chars=training.total_chars,
        base=held_out.candidate("keep", base),
        extensions=extensions,
        retrainings=retrainings,
        lossy=bool(damage),
        not_extendable=not_extendable,
        warnings=tuple({warning.key: warning for warning in warnings}.values()),
        mixed_share=by_language(corpus, "train", HELD_OUT_BYTES, progress).other_share
        if held_out.mixed
        else None,
        base_unchecked=base.trained_on is None and base.name != BYTES,
    )


def run_trials(
    size: int, with_compact: bool, corpus: Corpus, workspace: Workspace, progress: Progress = silent
) -> Trials:
    """Try the compact recipe and other shares of Korean. Each needs a whole training for every size."""
    compact, shares, notes = None, None, []
    if with_compact:
        try:
            compact = _compact_candidate(size, corpus, workspace, progress)
        except InputError as error:
            notes.append(msg("decide.no_compact", cause=error.message))
    try:
        shares = share_study(corpus, [size], workspace, progress)
    except InputError as error:
        notes.append(error.message)
    return Trials(compact, shares, tuple(notes))


def _compact_candidate(size: int, corpus: Corpus, workspace: Workspace, progress: Progress) -> Candidate:
    tokenizer = train(size, corpus, recipe="compact", part="train", workspace=workspace, progress=progress)
    if tokenizer.vocab_size < size:
        raise InputError("decide.compact_ran_out", size=size)
    held_out = _held_out(corpus, sample_passages(corpus, "val", HELD_OUT_BYTES, progress).texts, progress)
    return held_out.candidate("retrain", tokenizer.changed(name=f"compact-{size}"), compact=True)


def build(
    candidate: Candidate,
    base: Tokenizer,
    corpus: Corpus,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """The same tokenizer that was measured. For a BPE, a shorter training gives the first merges of a longer one."""
    if candidate.option == "keep":
        return base
    how = "compact" if candidate.compact else candidate.option
    return _train(how, candidate.vocab_size, base, corpus, workspace, progress).changed(name=candidate.name)


def _train(
    how: str, size: int, base: Tokenizer, corpus: Corpus, workspace: Workspace | None, progress: Progress
) -> Tokenizer:
    if how == "extend":
        return extend(
            base, size - base.vocab_size, corpus, part="train", workspace=workspace, progress=progress
        )
    recipe = "compact" if how == "compact" else "minimind"
    return train(size, corpus, recipe=recipe, part="train", workspace=workspace, progress=progress)


def short_name(base: Tokenizer) -> str:
    """The last part of a path or Hub id, short enough to take an ending."""
    path = base.name.replace("\\", "/").removesuffix("/tokenizer.json").removesuffix(".json").rstrip("/")
    return safe_name(path.rpartition("/")[2][:40])


def _why_not_extendable(base: Tokenizer) -> Message | None:
    try:
        check_extendable(base)
    except InputError as refusal:
        return refusal.message
    return None


def _at_sizes(
    option: Option, largest: Tokenizer, sizes: list[int], base: Tokenizer, held_out: _HeldOut
) -> tuple[Candidate, ...]:
    """One encoding of each text gives every size. Where pairs ran out, the last is the actual size."""
    korean, english = (
        sum(map(len, t)) / tokens_by_size(largest, t) for t in (held_out.korean, held_out.english)
    )
    return tuple(
        Candidate(
            option,
            f"{short_name(base)}+{size - base.vocab_size}" if option == "extend" else f"retrained-{size}",
            size,
            float(korean[size]),
            float(english[size]),
        )
        for size in sorted({min(size, largest.vocab_size) for size in sizes})
    )
