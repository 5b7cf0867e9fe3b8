"""How a tokenizer that was trained on a mix does on each source."""

from typing import Any

from mmkit.corpus.corpus import Corpus
from mmkit.progress import Progress, silent
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.stretches import stretches
from mmkit.training.counting.count_files import first_texts

_MEASURED_CHARS = 500_000  # only the start of each source is measured, which takes under a second


def source_results(tokenizer: Tokenizer, corpus: Corpus, progress: Progress = silent) -> dict[str, Any]:
    """The sources' shares and weights with their chars/token, and that of any validation text. Empty without a mix."""
    if not corpus.mix:
        return {}
    results: dict[str, Any] = {"sources": source_rows(tokenizer, corpus)}
    if corpus.val:
        from mmkit.measure.metrics import measure  # loads Arrow, which training otherwise does without

        measured = measure(tokenizer, corpus, progress=progress).by_source
        results["validation_chars_per_token"] = {name: one.chars_per_token for name, one in measured.items()}
    return results


def source_rows(tokenizer: Tokenizer, corpus: Corpus) -> list[dict[str, Any]]:
    if not corpus.mix:
        return []
    rows = zip(tokenizer.info["sources"], corpus.mixed_sources().values(), strict=True)
    return [row | {"training_chars_per_token": _rate(tokenizer, source)} for row, source in rows]


def _rate(tokenizer: Tokenizer, source: Corpus) -> float | None:
    """None for a file of word counts, which holds no text to measure."""
    chars = tokens = 0
    for text in first_texts(source, "all", _MEASURED_CHARS):
        chars += len(text)
        tokens += sum(len(tokenizer.encode(part)) for part in stretches(text, tokenizer.encode))
    return chars / tokens if tokens else None
