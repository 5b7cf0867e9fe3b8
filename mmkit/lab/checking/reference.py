"""The right values for one corpus and borrowed tokenizer. Each is computed once, however large the class."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import orjson

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.lab import steps
from mmkit.measure.curve import usage
from mmkit.measure.metrics import compression
from mmkit.progress import Progress
from mmkit.size.interface import series
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.train import train

Json = Mapping[str, Any]


class NotCheckable(InputError):
    """A step needs a tokenizer that is not at hand."""


@dataclass(eq=False)
class Reference:
    corpus: Corpus
    borrowed_or_fault: Tokenizer | InputError
    workspace: Workspace
    progress: Progress
    _figures: dict[tuple[str, Part], Json] = field(default_factory=dict)
    _sweeps: dict[Part, Json] = field(default_factory=dict)
    _means: dict[str, float] = field(default_factory=dict)

    @property
    def borrowed(self) -> Tokenizer:
        if isinstance(self.borrowed_or_fault, InputError):
            raise NotCheckable("check.no_borrowed", cause=self.borrowed_or_fault.message)
        return self.borrowed_or_fault

    @cached_property
    def right(self) -> Tokenizer:
        return self._trained(self.corpus, "train")

    @cached_property
    def leaked_merges(self) -> list[list[list[str]]]:
        """The merges of a training on the validation text, alone and together with the training text."""
        files = tuple(dict.fromkeys(map(str, (*self.corpus.files("train"), *self.corpus.files("val")))))
        both = replace(self.corpus, name="both", train=files, val=(), mix=())
        return [merges_of(self._trained(self.corpus, "val")), merges_of(self._trained(both, "all"))]

    @cached_property
    def records(self) -> int:
        return sum(1 for _ in self.corpus.texts("val"))

    def identity(self) -> bytes:
        """Equal for two references with the same right values, whichever files they were read from."""
        borrowed = isinstance(self.borrowed_or_fault, Tokenizer) and self.borrowed.sha256
        return orjson.dumps([self.right.sha256, self.figures(self.right), borrowed])

    def figures(self, tokenizer: Tokenizer, part: Part = "val") -> Json:
        """What borrowed.json and own.json hold."""
        if (key := (tokenizer.sha256, part)) not in self._figures:
            found = compression(tokenizer, self.corpus, part=part, progress=self.progress)
            self._figures[key] = steps.compression_facts(found)
        return self._figures[key]

    def mean_of_ratios(self, tokenizer: Tokenizer) -> float:
        if tokenizer.sha256 not in self._means:
            self._means[tokenizer.sha256] = fmean(
                len(text) / max(len(ids), 1)
                for batch in self.corpus.batches("val")
                for text, ids in zip(batch.texts, tokenizer.encode_batch(batch.texts), strict=True)
            )
        return self._means[tokenizer.sha256]

    def sweep(self, part: Part = "val") -> Json:
        if part not in self._sweeps:
            curve = series(self.right, usage(self.right, self.corpus, part, self.progress)).chars_per_token
            largest = self.right.vocab_size
            self._sweeps[part] = {str(size): float(curve[min(size, largest)]) for size in steps.SWEEP_SIZES}
        return self._sweeps[part]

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
