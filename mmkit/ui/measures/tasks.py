"""The work behind the table of measures. What runs in a worker takes tokenizers by name and returns plain data."""

from functools import lru_cache

from mmkit.corpus.corpus import Corpus
from mmkit.measure.metrics import Measurement, measure
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer


def is_quick(corpus: Corpus) -> bool:
    """The sample is measured sooner than a worker starts, so the page does that itself."""
    return corpus.is_built_in and corpus.name == Corpus().name


@lru_cache(maxsize=32)
def measured_on_sample(tokenizer: Tokenizer) -> Measurement:
    return measure(tokenizer)


def measured(ref: str, corpus: Corpus, workspace: Workspace, progress: Progress = silent) -> Measurement:
    return measure(load_tokenizer(ref, workspace=workspace), corpus, progress=progress)
