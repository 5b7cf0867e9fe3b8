"""The measuring that the comparison runs in a worker. Tokenizers go by name, and results are plain data."""

from mmkit.corpus.corpus import Corpus
from mmkit.measure.metrics import Measurement, measure
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer


def measured(ref: str, corpus: Corpus, workspace: Workspace, progress: Progress = silent) -> Measurement:
    return measure(load_tokenizer(ref, workspace=workspace), corpus, progress=progress)
