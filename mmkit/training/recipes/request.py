"""What `train` hands to a recipe, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import tokenizers

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.progress import Progress
from mmkit.store.textset import TextSet
from mmkit.store.workspace import Workspace
from mmkit.training.counting.count_files import separate
from mmkit.training.counting.counts import WordCounts, count_words
from mmkit.training.memory import budget
from mmkit.training.recipes.added import AddedTokens
from mmkit.training.recipes.table import NORMALIZERS


@dataclass(frozen=True)
class Request:
    """A training's checked options, with the recipe's own settings filled in."""

    vocab_size: int
    corpus: Corpus
    part: Part
    added: AddedTokens
    normalizer_name: str  # a key of NORMALIZERS
    min_frequency: int
    pattern: str | None  # a key of PATTERNS or a regular expression; None is GPT-2's
    digits: str | None  # a key of DIGITS; None leaves digits to the pattern
    memory_bytes: int | None
    may_drop: bool
    workspace: Workspace | None
    progress: Progress

    @property
    def learnt_size(self) -> int:
        """The ids that remain beside the special tokens and the 256 bytes."""
        return self.vocab_size - len(self.added.ids) - 256

    @property
    def spare_bytes(self) -> int:
        """The memory that the limit leaves beside the interpreter and its libraries."""
        return budget(self.memory_bytes, self.vocab_size).word_bytes

    def normalizer(self) -> tokenizers.normalizers.Normalizer | None:
        return NORMALIZERS[self.normalizer_name]()

    def refuse_count_files(self, recipe: str) -> None:
        if separate(self.corpus, self.part)[1]:
            raise InputError("recipes.needs_text", recipe=recipe)

    def words(self, splitter: tokenizers.Tokenizer | None, *, phrases: bool = False) -> WordCounts:
        return count_words(
            self.corpus,
            self.part,
            splitter=splitter,
            phrases=phrases,
            memory_bytes=self.memory_bytes,
            vocab_size=self.vocab_size,
            may_drop=self.may_drop,
            workspace=self.workspace,
            progress=self.progress,
        )

    def most_frequent(self, words: WordCounts, max_bytes: int) -> WordCounts:
        """The most frequent words, up to `max_bytes` in all, for a recipe that can take only so many."""
        head = words.between(0, int(words.offsets.searchsorted(max_bytes, side="right")) - 1)
        if len(head) < len(words) and not self.may_drop:
            raise InputError("recipes.too_much_text")
        dropped_bytes = words.dropped_bytes + words.text_bytes - head.text_bytes
        return replace(
            words, data=head.data, offsets=head.offsets, counts=head.counts, dropped_bytes=dropped_bytes
        )


@dataclass(frozen=True)
class Trained:
    backend: tokenizers.Tokenizer
    trained_on: TextSet
    source_chars: tuple[int, ...]  # the size of each source of the corpus
    passed_over: int  # personal identifiers that were left out
    dropped_share: float = 0.0  # how much of the text was in rare words that did not fit in memory
    used_share: float = 1.0  # how much of the text was used, for a recipe that learns from a sample
    source_weights: tuple[float, ...] = ()  # `used_share` for each source of a mix
    alphabet_size: int = 256  # the tokens that it has before it learns any, apart from the added ones
    config: Mapping[str, Any] = field(default_factory=dict)  # settings for tokenizer_config.json
    extra_files: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def from_words(cls, backend: tokenizers.Tokenizer, words: WordCounts) -> "Trained":
        return cls(backend, words.trained_on, words.source_chars, words.passed_over, words.dropped_share)
