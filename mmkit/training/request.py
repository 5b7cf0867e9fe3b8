"""What `train` hands to a recipe, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import tokenizers

from mmkit.corpus.corpus import Corpus, Part
from mmkit.progress import Progress
from mmkit.store.textset import TextSet
from mmkit.store.workspace import Workspace
from mmkit.training.counts import WordCounts, count_words
from mmkit.training.recipes import NORMALIZERS, Options


@dataclass(frozen=True)
class Request:
    vocab_size: int
    corpus: Corpus
    part: Part
    options: Options
    memory_bytes: int | None
    may_drop: bool
    workspace: Workspace | None
    progress: Progress

    @property
    def learnt_size(self) -> int:
        """The ids that remain beside the special tokens and the 256 bytes."""
        return self.vocab_size - len(self.options.special_tokens) - 256

    def normalizer(self) -> tokenizers.normalizers.Normalizer | None:
        return NORMALIZERS[self.options.normalizer]()

    def words(self, splitter: tokenizers.Tokenizer | None) -> WordCounts:
        return count_words(
            self.corpus,
            self.part,
            splitter=splitter,
            memory_bytes=self.memory_bytes,
            may_drop=self.may_drop,
            workspace=self.workspace,
            progress=self.progress,
        )


@dataclass(frozen=True)
class Trained:
    backend: tokenizers.Tokenizer
    trained_on: TextSet
    dropped_share: float = 0.0  # of the text, in the rarest words, which did not fit in memory
    used_share: float = 1.0  # of the text, for a recipe that learns from an even sample of a large corpus
    config: Mapping[str, Any] = field(default_factory=dict)  # beside the roles
    extra_files: Mapping[str, bytes] = field(default_factory=dict)
