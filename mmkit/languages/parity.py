"""How many tokens the same sentences cost in each language, against English; see docs/languages.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mmkit.errors import InputError
from mmkit.findings import Findings
from mmkit.i18n import Message, msg
from mmkit.languages import counts
from mmkit.languages.columns import LANGUAGES
from mmkit.languages.parallel_text import ENGLISH, Kind, ParallelText, usual_text
from mmkit.progress import Progress, Step, silent
from mmkit.store.textset import TextSet
from mmkit.tokenizer.core import Tokenizer

RESAMPLES = 2_000  # enough for the second decimal of a 95% interval to be stable
PERCENTILES = (5, 25, 50, 75, 95)
WORST_PAIRS = 5
FEW_SENTENCES = 30  # with fewer sentences, a percentile bootstrap gives too narrow an interval
USUAL_WINDOW_TOKENS = 8_192
MAX_PAIR_CHARS = 2_000  # a longer sentence is cut to this length where it is shown


@dataclass(frozen=True)
class Pair:
    """One sentence and its English."""

    number: int  # from 1, in the parallel text
    text: str
    english: str
    tokens: int
    english_tokens: int


@dataclass(frozen=True)
class Cost:
    """One language under one tokenizer."""

    tokens: int
    chars: int
    ratio_to_en: float  # this language's total tokens over English's total
    interval: tuple[float, float]  # 95%, by paired bootstrap
    spread: tuple[float, ...]  # the PERCENTILES of the sentences' own ratios
    unknown: int  # how many of the tokens are the unknown token
    round_trip_rate: float
    training_share: float  # of the sentences, how many the tokenizer was trained on
    typical: Pair  # the pair with the median ratio
    worst: tuple[Pair, ...]  # the highest ratios first; none for English

    @property
    def chars_per_token(self) -> float:
        return self.chars / self.tokens

    @property
    def unknown_rate(self) -> float:
        return self.unknown / self.tokens

    @property
    def lossless(self) -> bool:
        return self.round_trip_rate == 1


@dataclass(frozen=True)
class Parity:
    text: str  # the parallel text's name
    kind: Kind
    sentences: int
    costs: dict[str, dict[str, Cost]]  # by tokenizer, then by language
    notes: tuple[Message, ...] = ()

    @property
    def languages(self) -> list[str]:
        return list(next(iter(self.costs.values()), ()))

    @property
    def findings(self) -> Findings:
        """Why some of these counts must not be taken at face value."""
        found = [msg("parity.few", sentences=self.sentences)] if self.sentences < FEW_SENTENCES else []
        for name, costs in self.costs.items():
            worst = max(costs, key=lambda code: (costs[code].unknown_rate, -costs[code].round_trip_rate))
            if not (cost := costs[worst]).lossless:
                changed = round((1 - cost.round_trip_rate) * self.sentences)
                key = "parity.lossy_unknown" if cost.unknown_rate else "parity.lossy"
                counts = {"changed": changed, "sentences": self.sentences, "unknown": cost.unknown}
                found.append(msg(key, name=name, language=language_name(worst), **counts))
            seen = max(costs, key=lambda code: costs[code].training_share)
            if costs[seen].training_share:
                found.append(msg("parity.training_text", name=name, language=language_name(seen)))
        return tuple(found)


def language_name(code: str) -> Message:
    return msg(f"parity.language_{code}") if code in LANGUAGES else msg("parity.other_language", code=code)


def parity(
    tokenizers: Tokenizer | Sequence[Tokenizer],
    text: ParallelText | None = None,
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> Parity:
    """The cost of each language of `text` (by default NTREX, or the built-in pairs) under each tokenizer."""
    chosen = [tokenizers] if isinstance(tokenizers, Tokenizer) else tokenizers
    text = text or usual_text(progress=progress)
    count, done = len(text.sentences[ENGLISH]), 0

    def advance(sentences: int) -> None:
        nonlocal done
        done += sentences
        progress(Step(msg("parity.counting"), done, count * len(text.sentences) * len(chosen)))

    costs = {tokenizer.name: _costs(tokenizer, text, seed, advance) for tokenizer in chosen}
    return Parity(text.name, text.kind, count, costs, text.notes)


def bootstrap_intervals(lengths: NDArray[np.int64], english: int, seed: int) -> NDArray[np.float64]:
    """Each language's 95% interval for its ratio to English, by resampling sentences with their translations.

    `lengths` has a row for each language and a column for each sentence, and `english` is English's row.
    """
    random, count = np.random.default_rng(seed), lengths.shape[1]
    totals = np.array(
        [lengths @ np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)]
    )
    totals = totals[totals[:, english] > 0]
    return np.percentile(totals / totals[:, [english]], (2.5, 97.5), axis=0).T


def _costs(
    tokenizer: Tokenizer, text: ParallelText, seed: int, advance: Callable[[int], None]
) -> dict[str, Cost]:
    encoded = counts.shipped_counts(tokenizer, text) or {
        code: counts.count(tokenizer, sentences, advance) for code, sentences in text.sentences.items()
    }
    for code, language in encoded.items():
        if not language.lengths.any():
            raise InputError("parity.no_tokens", name=tokenizer.name, language=code)
    english, costs = encoded[ENGLISH].lengths, {}
    rated = np.flatnonzero(english)  # a tokenizer that drops text can leave a sentence without a token
    lengths = np.array([language.lengths for language in encoded.values()])
    intervals = bootstrap_intervals(lengths, list(encoded).index(ENGLISH), seed)
    for (code, language), (low, high) in zip(encoded.items(), intervals.tolist(), strict=True):
        sentences, tokens = text.sentences[code], int(language.lengths.sum())
        ratios = language.lengths[rated] / english[rated]
        ranked = rated[np.argsort(-ratios, kind="stable")].tolist()
        pairs = [
            Pair(
                at + 1,
                sentences[at][:MAX_PAIR_CHARS],
                text.sentences[ENGLISH][at][:MAX_PAIR_CHARS],
                int(language.lengths[at]),
                int(english[at]),
            )
            for at in (ranked[len(ranked) // 2], *ranked[:WORST_PAIRS])
        ]
        costs[code] = Cost(
            tokens=tokens,
            chars=sum(map(len, sentences)),
            ratio_to_en=tokens / int(english.sum()),
            interval=(low, high),
            spread=tuple(np.percentile(ratios, PERCENTILES).tolist()),
            unknown=language.unknown,
            round_trip_rate=language.round_trips / len(sentences),
            training_share=_training_share(tokenizer, sentences),
            typical=pairs[0],
            worst=() if code == ENGLISH else tuple(pairs[1:]),
        )
    return costs


def _training_share(tokenizer: Tokenizer, sentences: Sequence[str]) -> float:
    known = tokenizer.trained_on
    return known.share_of(TextSet.of(sentences)) if known else 0.0
