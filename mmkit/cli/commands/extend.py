"""`mm extend`: add tokens to a BPE, and show what they buy."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, Memory, TokenizerRef, with_corpus
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, warn
from mmkit.corpus.corpus import Corpus
from mmkit.i18n import msg
from mmkit.measure.extension_curve import extension_curve
from mmkit.measure.training_warnings import training_warnings
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import extend
from mmkit.training.memory import parse_size
from mmkit.training.sizes import parse_tokens


@with_corpus
def command(
    tok: TokenizerRef,
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A folder that AutoTokenizer loads, or a .json file.")
    ],
    add: Annotated[str, typer.Option(metavar="N", help="How many tokens to add, such as 1024 or 2k.")],
    corpus: Corpus,
    memory: Memory = None,
    as_json: AsJson = False,
) -> None:
    """Add tokens to a BPE by continuing its training on all of the training text."""
    memory_bytes = None if memory is None else parse_size(memory)
    with progress_bar() as progress:
        base = load_tokenizer(tok, progress=progress)
        extended = extend(base, parse_tokens(add), corpus, memory_bytes=memory_bytes, progress=progress)
        # Saved before measuring, so that a fault in the validation files does not cost the training.
        path = save_tokenizer(extended, out)
        curve = None if corpus.holds_out else extension_curve(extended, corpus, progress=progress)
    added = extended.vocab_size - base.vocab_size
    warnings = training_warnings(extended, corpus)
    if path.is_file():
        warnings.append(msg("extend.map_needs_folder"))
    if curve and curve.training_share:
        warnings.append(msg("extend.curve_on_training_text", share=curve.training_share))
    for warning in warnings:
        warn(warning)
    points = (
        {n: curve.chars_per_token[n] for n in sorted({0, *(added >> k for k in range(5))})} if curve else {}
    )
    if as_json:
        sizes = {"vocab_size": extended.vocab_size, "added": added, "path": str(path), **extended.info}
        print_json(sizes | {"chars_per_token_by_added": points, "warnings": list(map(str, warnings))})
        return
    say(f"Added {added:,} tokens to {base.name}, and saved all {extended.vocab_size:,} to {path}")
    if points:
        rows = [(f"{n:,}", f"{base.vocab_size + n:,}", f"{value:.4f}") for n, value in points.items()]
        print_table(("Added", "Vocabulary", "Validation chars/token"), rows, text_columns=0)
    else:
        note("Give --val as well to see chars/token on held-out text for each number of added tokens.")
