"""Tasks whose library function returns something that cannot cross from a worker as JSON."""

from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer


def download_tokenizer(ref: str, pattern: str | None, workspace: Workspace, progress: Progress) -> str:
    """Fetch a tokenizer into the cache, from which the page then loads it. Returns its name."""
    progress(Step(msg("adding.downloading", name=ref)))
    return load_tokenizer(ref, pattern=pattern, workspace=workspace, progress=progress).name
