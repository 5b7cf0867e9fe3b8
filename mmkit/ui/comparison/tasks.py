"""The work behind the Compare page. What runs in a worker takes tokenizers by name and returns plain data."""

from mmkit.comparison.counting import Comparison, compare_on_corpus, compare_on_text
from mmkit.corpus.corpus import Corpus, Part
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer


def compared_on_corpus(
    refs: list[str], corpus: Corpus, part: Part, workspace: Workspace, progress: Progress = silent
) -> Comparison:
    return compare_on_corpus(
        [load_tokenizer(ref, workspace=workspace) for ref in refs], corpus, part, progress
    )


def compared_on_text(
    refs: list[str], text: str, by_line: bool, workspace: Workspace, progress: Progress = silent
) -> Comparison:
    tokenizers = [load_tokenizer(ref, workspace=workspace) for ref in refs]
    return compare_on_text(tokenizers, text, by_line=by_line, progress=progress)
