"""What each vocabulary size buys in compression, and what it costs a model."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.measure.curve import Counts, Usage, rare_by_size, tokens_by_size, usage
from mmkit.model.config import CONTEXT_TOKENS, Countable, Parameters, count_parameters, flops_per_token
from mmkit.progress import Progress, silent
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.prefix import ladder

Figures = NDArray[np.float64]

MIN_USES = 100  # a rule of thumb: an embedding that gets fewer examples stays close to its random start
SMALLEST_FITTED = 33_000_000  # the fewest parameters outside the vocabulary that Tao et al. fitted on


@dataclass(frozen=True, eq=False)
class Series:
    """One body of text at every vocabulary size. The arrays are indexed by size."""

    chars: int
    tokens: Counts

    @cached_property
    def chars_per_token(self) -> Figures:
        return self.chars / self.tokens


def series(tokenizer: Tokenizer, used: Usage) -> Series:
    return Series(sum(used.chars.values()), tokens_by_size(tokenizer, used.total_counts))


@dataclass(frozen=True)
class Point:
    """One tokenizer's figures on the held-out text."""

    name: str
    vocab_size: int
    chars_per_token: float
    unknown_rate: float = 0.0
    round_trip_rate: float = 1.0
    training_share: float = 0.0

    @property
    def lossless(self) -> bool:
        return self.round_trip_rate == 1 and not self.unknown_rate


@dataclass(frozen=True)
class RecipeCurve:
    recipe: str
    points: list[Point]  # by size
    prefix_stable: bool  # whether one training gave every size, so that no part of the line is interpolated

    @property
    def lossless(self) -> bool:
        return all(point.lossless for point in self.points)

    def nearest(self, vocab_size: int) -> Point:
        return min(self.points, key=lambda point: abs(point.vocab_size - vocab_size))


@dataclass(frozen=True)
class SizeFigures:
    """What one vocabulary size buys and costs."""

    vocab_size: int
    chars_per_token: float
    parameters: Parameters
    flops_per_token: int
    flops_per_char: float
    chars_per_context: float
    rare_tokens: int


@dataclass(frozen=True, eq=False)
class SizeCurve:
    """The figures of every vocabulary size from `smallest` to `largest`, all from one training."""

    smallest: int
    requested_size: int
    held_out: Series
    training: Series
    sources: dict[str, Series]  # of the held-out text
    rare_tokens: Counts  # merged tokens used less than MIN_USES times in the training text, by size
    training_share: float  # of the held-out records, those that are also training text

    @property
    def largest(self) -> int:
        return len(self.held_out.tokens) - 1

    @property
    def ran_out(self) -> bool:
        return self.largest < self.requested_size

    def overtakes(self, reference: Point) -> int | None:
        """The first size that needs fewer tokens than `reference`."""
        better = np.flatnonzero(self.held_out.chars_per_token[self.smallest :] > reference.chars_per_token)
        return self.smallest + int(better[0]) if len(better) else None

    def mostly_rare_from(self) -> int | None:
        """The size from which on more than half of the vocabulary is too rare to be learnt."""
        sizes = np.arange(self.largest + 1)
        size = int(sizes[2 * self.rare_tokens <= sizes][-1]) + 1
        return size if size <= self.largest else None

    def flops_per_char(self, config: Countable, context_tokens: int = CONTEXT_TOKENS) -> Figures:
        """A forward pass's FLOPs per character, indexed by size. FLOPs per token grow linearly with the size."""
        one, two = (flops_per_token(config, context_tokens, vocab_size=size) for size in (1, 2))
        return (one + float(two - one) * np.arange(-1, self.largest)) / self.held_out.chars_per_token

    def cheapest(self, config: Countable, context_tokens: int = CONTEXT_TOKENS) -> int:
        """The size with the lowest compute per character."""
        return self.smallest + int(self.flops_per_char(config, context_tokens)[self.smallest :].argmin())

    def reading(self, size: int, config: Countable, context_tokens: int = CONTEXT_TOKENS) -> SizeFigures:
        if not self.smallest <= size <= self.largest:
            raise InputError("size.outside", size=size, smallest=self.smallest, largest=self.largest)
        rate, rare = float(self.held_out.chars_per_token[size]), int(self.rare_tokens[size])
        flops, parameters = (
            flops_per_token(config, context_tokens, vocab_size=size),
            count_parameters(config, size),
        )
        return SizeFigures(size, rate, parameters, flops, flops / rate, context_tokens * rate, rare)


def size_curve(
    tokenizer: Tokenizer, corpus: Corpus, requested_size: int, progress: Progress = silent
) -> SizeCurve:
    """The whole curve of a tokenizer that was trained on `corpus`'s training part."""
    held_out, training = (usage(tokenizer, corpus, part, progress) for part in ("val", "train"))
    return SizeCurve(
        ladder(tokenizer).smallest,
        requested_size,
        series(tokenizer, held_out),
        series(tokenizer, training),
        {
            name: Series(held_out.chars[name], tokens_by_size(tokenizer, c))
            for name, c in held_out.counts.items()
        },
        rare_by_size(tokenizer, training.total_counts, MIN_USES),
        held_out.training_share,
    )


def plotted_sizes(smallest: int, largest: int, *also: int | None, count: int = 240) -> list[int]:
    """Sizes evenly spaced on a logarithmic axis, with the usual round ones and those in `also`."""
    spaced = np.geomspace(smallest, largest, count).round().astype(int).tolist()
    usual = [384, 6400, 16_000, 32_000, *(2**power for power in range(9, 20))]
    return sorted({size for size in (*spaced, *usual, *also) if size and smallest <= size <= largest})


@dataclass(frozen=True)
class Band:
    sizes: tuple[int, int, int]  # by the paper's approaches 1, 2 and 3

    @property
    def low(self) -> int:
        return _rounded(min(self.sizes))

    @property
    def high(self) -> int:
        return _rounded(max(self.sizes))


def optimal_band(model: Countable) -> Band | None:
    """Compute-optimal vocabulary sizes, by the three fits of Tao et al. 2024, "Scaling Laws with Vocabulary".

    N is the number of parameters outside the vocabulary, Nv is vocabulary size times hidden size, and C is the
    training compute, 6 (N + Nv) FLOP for each token. None for a model smaller than any that the fits were made on.
    """
    body = model.body.parameters
    if body < SMALLEST_FITTED:
        return None
    compute = (body / math.exp(-2.484651)) ** 2  # the budget for which approach 1 gives this N
    first = math.exp(-1.589031) * compute**0.416362
    second = 3_145_728 * (body / SMALLEST_FITTED) ** 0.835397
    # Approach 3 minimises a fitted loss at that budget. The terms without Nv do not move the minimum.
    tried = np.geomspace(first / 100, first * 100, 50_000)
    tokens = compute / (6 * (body + tried))
    loss = 0.195842 / (tried / 1e6) ** 0.670737 + 2.124112 / (tokens / 1e9) ** 0.446606
    third, hidden = float(tried[loss.argmin()]), model.hidden_size
    return Band((round(first / hidden), round(second / hidden), round(third / hidden)))


def _rounded(size: int) -> int:
    """To two significant digits, since the fits are no more exact than that."""
    return round(size, 2 - len(str(size)))
