"""`mm measure`: how well a tokenizer compresses held-out text, and what it loses."""

from dataclasses import asdict

from mmkit.cli.options import AsJson, TokenizerRef, with_corpus
from mmkit.cli.output import print_json, print_table, progress_bar, say, warn
from mmkit.corpus.corpus import Corpus
from mmkit.measure.metrics import Measurement, measure
from mmkit.measure.wording import FORMATS, cautions, label, written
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


@with_corpus
def command(ref: TokenizerRef, corpus: Corpus, as_json: AsJson = False) -> None:
    """Measure a tokenizer on validation text: compression, fragments, unknowns and round trip."""
    with progress_bar() as progress:
        tokenizer = load_tokenizer(ref, progress=progress)
        result = measure(tokenizer, corpus, progress=progress)
    warnings = [str(caution) for caution in cautions(tokenizer.name, result)]
    if as_json:
        about = {"tokenizer": tokenizer.name, "vocab_size": tokenizer.vocab_size}
        by_source = {source: _as_json(figures) for source, figures in result.by_source.items()}
        print_json(about | _as_json(result) | {"warnings": warnings, "by_source": by_source})
    else:
        text = "training text" if result.training_share else "validation text"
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
    for warning in warnings:
        warn(warning)


def _source_row(item: tuple[str, Measurement]) -> list[str]:
    source, figures = item
    mark = " (training text)" if figures.training_share else ""
    return [source + mark, written(figures, "tokens"), *(written(figures, name) for name in _SHORT)]


def _as_json(result: Measurement) -> dict[str, object]:
    figures = {name: value for name, value in asdict(result).items() if name != "by_source"}
    return figures | {"training_text": result.training_share > 0}
