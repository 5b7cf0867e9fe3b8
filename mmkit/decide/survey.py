"""How well keeping, extending and retraining a tokenizer compress a corpus, whatever the model."""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from itertools import pairwise
from typing import Literal

import xxhash

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import by_language, count_chars, sample_passages
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.languages.parallel_text import ENGLISH, usual_text
from mmkit.measure.curve import tokens_by_size
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.progress import Progress, Step, silent
from mmkit.race.running import lost_text, share_seen
from mmkit.size.korean_share import ShareStudy, share_study
from mmkit.store.paths import without_path
from mmkit.store.workspace import Workspace, safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import BYTES
from mmkit.training.extension import check_extendable, extend
from mmkit.training.train import TrainOptions, text_left_out, train

Option = Literal["keep", "extend", "retrain"]
OPTIONS: tuple[Option, ...] = ("keep", "extend", "retrain")

# A token must be used this often in new text as long as the training text. Rarer ones only fit the training text.
MIN_RECURRENCES = 10
USUAL_OTHER_SHARE = 0.1

# Powers of two and the halfway points, from 256 to 131,072: the vocabulary sizes, and the tokens to add.
STEPS = tuple(sorted({base << power for power in range(10) for base in (256, 384)} - {384 << 9}))
HELD_OUT_BYTES = 2_000_000  # enough for chars/token to settle in its second decimal
_CHARS_PER_ID = 20  # no size is tried that leaves fewer training characters than this for each id
_MIXED_SHARE = 0.05  # with less text in other languages, a corpus counts as Korean with a few stray lines


@dataclass(frozen=True)
class Candidate:
    option: Option
    name: str
    vocab_size: int
    korean_chars_per_token: float  # on the Korean of the corpus's held-out text
    english_chars_per_token: float
    recipe: str = "minimind"  # for retraining
    compact: InitVar[bool] = False  # Released versions stored this instead of the recipe.

    def __post_init__(self, compact: bool) -> None:
        if compact:
            vars(self)["recipe"] = "compact"

    def tokens_per_char(self, other_share: float) -> float:
        """For text that has this share of its characters in other languages."""
        return (1 - other_share) / self.korean_chars_per_token + other_share / self.english_chars_per_token


@dataclass(frozen=True)
class Trials:
    """Other recipes and other shares of Korean, tried only at the size that retraining would take."""

    compact: Candidate | None = None
    shares: ShareStudy | None = None
    notes: tuple[Message, ...] = ()  # why one of the trials is missing
    korean: Candidate | None = None


@dataclass(frozen=True)
class Survey:
    key: str  # a checksum of the base tokenizer and the corpus, which ties a race to this survey
    corpus: str
    english: str  # where the English text is from
    training_chars: int
    base: Candidate
    extensions: tuple[Candidate, ...]  # smallest first; none if the base cannot be extended
    retrainings: tuple[Candidate, ...]
    lossy: bool = False  # whether the base changes text, and so its extensions too
    not_extendable: Message | None = None
    warnings: tuple[Message, ...] = ()
    mixed_share: float | None = None  # the share of other languages, if the corpus has them beside Korean
    base_unchecked: bool = False  # whether it is unknown what text the base was trained on
    trials: Trials = Trials()
    has_korean: bool = True  # without any, the figures named Korean are measured on all the held-out text
    held_out_chars: int | None = None  # None in the decisions that released versions stored
    base_overlap: float = 0.0  # the share of the held-out records that the base was trained on
    corpus_overlap: float = 0.0  # the share of them that are training records, or nearly the same

    def __post_init__(self) -> None:
        # Released versions stored the two overlaps only in their warnings.
        for key, name in (("race.trained_on_held_out", "base_overlap"), ("race.overlap", "corpus_overlap")):
            for share in (each.params.get("share") for each in self.warnings if each.key == key):
                if isinstance(share, int | float):
                    vars(self)[name] = share

    @property
    def korean_training_chars(self) -> int:
        return round(self.training_chars * (1 - (self.mixed_share or 0.0)))

    def overlap(self, option: Option) -> float:
        """The share of the held-out records that this option's tokenizer was trained on."""
        by_base = 0.0 if option == "retrain" else self.base_overlap
        return max(by_base, 0.0 if option == "keep" else self.corpus_overlap)

    @property
    def usual_share(self) -> float:
        """The share of other languages where the user names none."""
        return USUAL_OTHER_SHARE if self.mixed_share is None else round(self.mixed_share, 2)

    def tokens_in_corpus(self, candidate: Candidate) -> float:
        """How many tokens new text as long as the training text needs, going by the held-out chars/token."""
        return self.training_chars * candidate.tokens_per_char(self.mixed_share or 0.0)

    def supported(self, sizes: tuple[Candidate, ...]) -> tuple[Candidate, ...]:
        """The sizes up to the first step whose new tokens are used too seldom.

        Each use of a new token shortens the text by one token, so the tokens saved are the number of uses.
        """
        for count, (smaller, larger) in enumerate(pairwise(sizes), 1):
            uses = self.tokens_in_corpus(smaller) - self.tokens_in_corpus(larger)
            if uses < MIN_RECURRENCES * (larger.vocab_size - smaller.vocab_size):
                return sizes[:count]
        return sizes


@dataclass(frozen=True)
class _HeldOut:
    """The two texts that every candidate is measured on."""

    korean: Sequence[str]
    english: Sequence[str]
    english_source: str
    mixed: bool = False  # whether both are from the corpus
    has_korean: bool = True

    def candidate(self, option: Option, tokenizer: Tokenizer, recipe: str = "minimind") -> Candidate:
        korean, english = (
            sum(map(len, texts)) / max(tokenizer.count_tokens(texts), 1)
            for texts in (self.korean, self.english)
        )
        return Candidate(option, tokenizer.name, tokenizer.vocab_size, korean, english, recipe)


def _held_out(corpus: Corpus, progress: Progress) -> _HeldOut:
    """Korean is measured on the corpus's Korean lines, and English on its other lines if they are many."""
    own, parallel = by_language(corpus, "val", HELD_OUT_BYTES, progress), usual_text(download=False)
    if not own.korean:
        everything = sample_passages(corpus, "val", HELD_OUT_BYTES, progress).texts
        return _HeldOut(everything, parallel.sentences[ENGLISH], parallel.name, has_korean=False)
    if own.other and (corpus.mix or own.other_share >= _MIXED_SHARE):
        return _HeldOut(own.korean, own.other, corpus.name, mixed=True)
    return _HeldOut(own.korean, parallel.sentences[ENGLISH], parallel.name)


def survey_of(base: Tokenizer, corpus: Corpus, workspace: Workspace, progress: Progress = silent) -> Survey:
    """Train the largest extension and the largest new vocabulary, and measure them at every smaller size."""
    base = base.changed(name=without_path(base.name))  # a decision is stored, and exported
    sample = sample_passages(corpus, "val", HELD_OUT_BYTES, progress)
    training = sample_passages(corpus, "train", 0, progress)
    held_out, warnings = _held_out(corpus, progress), []
    if (seen := share_seen(base, sample)) > MAX_OVERLAP:
        warnings.append(msg("race.trained_on_held_out", name=base.name, share=seen))
    if (overlap := training.records.share_of(sample.records)) > MAX_OVERLAP:
        warnings.append(msg("race.overlap", share=overlap))
    if damage := lost_text(base, sample.texts):
        warnings.append(msg("decide.lossy_base", name=base.name, damage=damage))
    steps = [step for step in STEPS if step <= max(training.total_chars // _CHARS_PER_ID, 1024)]

    def ladder(option: Option, sizes: list[int]) -> tuple[Candidate, ...]:
        largest = _train(
            "minimind" if option == "retrain" else option, sizes[-1], base, corpus, workspace, progress
        )
        warnings.extend(text_left_out(largest))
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
        has_korean=held_out.has_korean,
        held_out_chars=count_chars(held_out.korean),
        base_overlap=seen,
        corpus_overlap=overlap,
    )


def run_trials(
    size: int, recipes: tuple[str, ...], corpus: Corpus, workspace: Workspace, progress: Progress = silent
) -> Trials:
    """Try these recipes and other shares of Korean. Each needs a training of its own."""
    tried, shares, notes = {}, None, []
    for recipe in recipes:
        try:
            tried[recipe] = _by_recipe(recipe, size, corpus, workspace, progress)
        except InputError as error:
            notes.append(msg(f"decide.no_{recipe}", cause=error.message))
    try:
        shares = share_study(corpus, [size], workspace, progress)
    except InputError as error:
        notes.append(error.message)
    return Trials(tried.get("compact"), shares, tuple(notes), tried.get("korean"))


def _by_recipe(recipe: str, size: int, corpus: Corpus, workspace: Workspace, progress: Progress) -> Candidate:
    tokenizer = train(size, corpus, TrainOptions(recipe), workspace=workspace, progress=progress)
    if tokenizer.vocab_size < size:
        raise InputError("decide.compact_ran_out", size=size)
    held_out = _held_out(corpus, progress)
    return held_out.candidate("retrain", tokenizer.changed(name=f"{recipe}-{size}"), recipe)


def build(
    candidate: Candidate,
    base: Tokenizer,
    corpus: Corpus,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """Train the candidate. It equals what was measured, since a smaller BPE stops earlier on the same merges."""
    if candidate.option == "keep":
        return base
    how = candidate.recipe if candidate.option == "retrain" else candidate.option
    return _train(how, candidate.vocab_size, base, corpus, workspace, progress).changed(name=candidate.name)


def _train(
    how: str, size: int, base: Tokenizer, corpus: Corpus, workspace: Workspace | None, progress: Progress
) -> Tokenizer:
    """`how` is "extend" or the name of a recipe."""
    if how == "extend":
        return extend(
            base, size - base.vocab_size, corpus, part="train", workspace=workspace, progress=progress
        )
    return train(size, corpus, TrainOptions(how), workspace=workspace, progress=progress)


def short_name(base: Tokenizer) -> str:
    """The last part of a path or Hub id, cut so that "+1024" or "-kept" still fits in a saved name."""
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
    """One encoding of each text gives every size. If training ran out of pairs, the sizes end there."""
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
