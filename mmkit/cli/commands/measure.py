"""`mm measure`: how well a tokenizer compresses held-out text, and what it loses."""

from dataclasses import asdict

from mmkit.cli.options import AsJson, TokenizerRef
from mmkit.cli.output import print_json, print_table, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.measure.metrics import FORMATS, Measurement, label, measure, written
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.tokenizer.load import load_tokenizer

# These headings are short, so that a row fits a terminal of 80 columns.
_SHORT = {
    "chars_per_token": "Chars/tok",
    "tokens_per_word": "Tok/word",
    "fragment_share": "Cut",
    "unknown_rate": "Unknown",
    "round_trip_rate": "Exact",
    "vocabulary_use": "Used",
    "renyi_efficiency": "Rényi",
}


def command(ref: TokenizerRef, corpus: Corpus, as_json: AsJson = False) -> None:
    """Measure a tokenizer on validation text: compression, fragments, unknowns and round trip."""
    with progress_bar() as progress:
        tokenizer = load_tokenizer(ref, progress=progress)
        result = measure(tokenizer, corpus, progress=progress)
    if as_json:
        about = {"tokenizer": tokenizer.name, "vocab_size": tokenizer.vocab_size}
        by_source = {source: _as_json(figures) for source, figures in result.by_source.items()}
        print_json(
            about | _as_json(result) | {"warnings": list(map(str, result.findings)), "by_source": by_source}
        )
    else:
        text = "training text" if result.training_share > MAX_OVERLAP else "validation text"
        say(f"{tokenizer.name} ({tokenizer.vocab_size:,} tokens) on {corpus.name}, {text}")
        records = f"{result.records:,} record{'s' * (result.records != 1)}"
        say(f"{records}, {result.chars:,} characters, {result.bytes:,} bytes\n")
        print_table(("Measure", "Value"), [(label(name), written(result, name)) for name in FORMATS])
        if len(result.by_source) > 1 or corpus.group_by:
            say()
            print_table(
                (corpus.group_by or "Source", "Tokens", *_SHORT.values()),
                map(_source_row, result.by_source.items()),
            )
    show_findings(result.findings)


def _source_row(item: tuple[str, Measurement]) -> list[str]:
    source, figures = item
    mark = " (training text)" if figures.training_share > MAX_OVERLAP else ""
    return [source + mark, written(figures, "tokens"), *(written(figures, name) for name in _SHORT)]


def _as_json(result: Measurement) -> dict[str, object]:
    figures = {name: value for name, value in asdict(result).items() if name not in ("by_source", "findings")}
    return figures | {"training_text": result.training_share > 0}
