"""The right values for one corpus and borrowed tokenizer, and when a student's number counts as one of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.lab import steps
from mmkit.measure.curve import usage
from mmkit.measure.metrics import compression, mean_of_ratios
from mmkit.progress import Progress
from mmkit.size.sweep import passed_over
from mmkit.size.tradeoff import series
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.train import train

Json = Mapping[str, Any]


class NotCheckable(InputError):
    """A step needs a tokenizer that is not at hand."""


@dataclass(eq=False)
class Reference:
    """Each value is computed at its first use and kept, so that a whole class costs one training."""

    corpus: Corpus
    borrowed_or_error: Tokenizer | InputError
    workspace: Workspace
    progress: Progress
    _figures: dict[tuple[str, Part], Json] = field(default_factory=dict)
    _sweeps: dict[tuple[str, Part], Json] = field(default_factory=dict)
    _means: dict[str, float] = field(default_factory=dict)

    @property
    def borrowed(self) -> Tokenizer:
        if isinstance(self.borrowed_or_error, InputError):
            raise NotCheckable("check.no_borrowed", cause=self.borrowed_or_error.message)
        return self.borrowed_or_error

    @cached_property
    def usual(self) -> Tokenizer:
        """The tokenizer of an export, which passes over personal identifiers."""
        return self._trained(replace(self.corpus, keep_personal=False), "train")

    @cached_property
    def plain(self) -> Tokenizer:
        """What plain `tokenizers` trains. It is the same, unless the corpus has personal identifiers."""
        if not passed_over(self.usual):
            return self.usual
        return self._trained(replace(self.corpus, keep_personal=True), "train")

    @cached_property
    def leaked_merges(self) -> list[list[list[str]]]:
        """The merges of a training on the validation text, alone and together with the training text."""
        files = tuple(dict.fromkeys(map(str, (*self.corpus.files("train"), *self.corpus.files("val")))))
        plain = replace(self.corpus, keep_personal=True)
        both = replace(plain, name="both", train=files, val=(), mix=())
        return [merges_of(self._trained(plain, "val")), merges_of(self._trained(both, "all"))]

    @cached_property
    def records(self) -> int:
        return sum(1 for _ in self.corpus.texts("val"))

    def figures(self, tokenizer: Tokenizer, part: Part = "val") -> Json:
        """What borrowed.json and own.json hold."""
        if (key := (tokenizer.sha256, part)) not in self._figures:
            found = compression(tokenizer, self.corpus, part=part, progress=self.progress)
            self._figures[key] = steps.compression_facts(found)
        return self._figures[key]

    def mean_of_ratios(self, tokenizer: Tokenizer) -> float:
        if tokenizer.sha256 not in self._means:
            self._means[tokenizer.sha256] = mean_of_ratios(tokenizer, self.corpus)
        return self._means[tokenizer.sha256]

    def sweep(self, tokenizer: Tokenizer, part: Part = "val") -> Json:
        """What sweep.json holds, where `tokenizer` is `usual` or `plain`."""
        if (key := (tokenizer.sha256, part)) not in self._sweeps:
            curve = series(tokenizer, usage(tokenizer, self.corpus, part, self.progress)).chars_per_token
            sizes = {str(size): min(size, tokenizer.vocab_size) for size in steps.SWEEP_SIZES}
            self._sweeps[key] = {name: float(curve[size]) for name, size in sizes.items()}
        return self._sweeps[key]

    def _trained(self, corpus: Corpus, part: Part) -> Tokenizer:
        return train(
            steps.VOCAB_SIZE,
            corpus,
            part=part,
            may_drop=False,
            workspace=self.workspace,
            progress=self.progress,
        )


def merges_of(tokenizer: Tokenizer) -> list[list[str]]:
    """Older releases of `tokenizers` write a merge as one string, and newer ones as a pair."""
    merges = tokenizer.spec["model"].get("merges", [])
    return [merge.split(" ") if isinstance(merge, str) else merge for merge in merges]


_FEWEST_DECIMALS = 3
_MOST_DECIMALS = 6  # further digits differ between 32-bit and 64-bit arithmetic


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def rounds_to(written: Decimal, right: float) -> bool:
    """Whether `written` is `right` rounded to three decimals or more. Trailing zeros may be left out."""
    decimals = min(max(-int(written.as_tuple().exponent), _FEWEST_DECIMALS), _MOST_DECIMALS)
    # It is a little more than half a unit, because a figure may have been rounded twice.
    return abs(float(written) - right) <= 0.55 * 10**-decimals


def same(given: Any, right: Any) -> bool:
    if isinstance(right, float):
        return is_number(given) and rounds_to(Decimal(repr(given)), right)
    return not isinstance(given, bool) and bool(given == right)


def differences(given: Mapping[str, Any], right: Mapping[str, Any], prefix: str = "") -> list[Message]:
    return [
        msg("check.differs", key=prefix + key, given=repr(given[key])[:80], right=repr(value))
        if key in given
        else msg("check.no_key", key=prefix + key)
        for key, value in right.items()
        if key not in given or not same(given[key], value)
    ]
