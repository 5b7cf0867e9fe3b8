"""Tasks that are no library function, or whose function returns what cannot cross from a worker as JSON."""

from importlib import import_module

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import msg
from mmkit.progress import Progress, Step, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer


def download_tokenizer(ref: str, pattern: str | None, workspace: Workspace, progress: Progress) -> str:
    """Fetch a tokenizer into the cache, from which the page then loads it. Returns its name."""
    progress(Step(msg("adding.downloading", name=ref)))
    return load_tokenizer(ref, pattern=pattern, workspace=workspace, progress=progress).name


def load_engine() -> None:
    """Train once, and load the other recipes' kernels. The first call on a machine compiles them all."""
    from mmkit.measure.training_report import training_findings
    from mmkit.training import compiled
    from mmkit.training.train import train

    training_findings(train(300), Corpus())
    for name in ("counting.table", "recipes.savings", "recipes.unigram"):
        import_module(f"mmkit.training.{name}")
    compiled.load(*compiled.IMPORTED, progress=silent)
