"""`mm extend`: add tokens to a BPE, and show what they buy."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, Force, Memory, TokenizerRef
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.i18n import msg
from mmkit.measure.training_report import extension_curve, training_findings
from mmkit.tokenizer.formats.files import guard_tokenizer, save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import extend
from mmkit.training.memory import parse_size
from mmkit.training.sizes import parse_tokens


def command(
    tok: TokenizerRef,
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A folder that AutoTokenizer loads, or a .json file.")
    ],
    add: Annotated[str, typer.Option(metavar="N", help="How many tokens to add, such as 1024 or 2k.")],
    corpus: Corpus,
    memory: Memory = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Add tokens to a BPE by continuing its training."""
    memory_bytes = None if memory is None else parse_size(memory)
    with progress_bar() as progress:
        base = load_tokenizer(tok, progress=progress)
        output = guard_tokenizer(out, inputs=[corpus, base], force=force)
        extended = extend(base, parse_tokens(add), corpus, memory_bytes=memory_bytes, progress=progress)
        # Saved before measuring, so that an error in the validation files does not cost the training.
        path = save_tokenizer(extended, output)
        curve = extension_curve(extended, corpus, progress=progress)
    added = extended.vocab_size - base.vocab_size
    findings = [*training_findings(extended, corpus), *curve.findings, *output.findings]
    if path.is_file():
        findings.append(msg("extend.map_needs_folder"))
    show_findings(findings)
    rates = curve.chars_per_token
    points = {n: rates[n] for n in sorted({0, *(added >> halvings for halvings in range(5))}) if rates}
    if as_json:
        sizes = {"vocab_size": extended.vocab_size, "added": added, "path": str(path), **extended.info}
        print_json(sizes | {"chars_per_token_by_added": points, "warnings": list(map(str, findings))})
        return
    say(f"Added {added:,} tokens to {base.name}, and saved all {extended.vocab_size:,} to {path}")
    if points:
        rows = [(f"{n:,}", f"{base.vocab_size + n:,}", f"{value:.4f}") for n, value in points.items()]
        print_table(("Added", "Vocabulary", "Validation chars/token"), rows, text_columns=0)
    else:
        note("No text was held out. Give --val to see chars/token for each number of added tokens.")
