"""Counts the lesson's figures of real models again, for those of their tokenizer files that are at hand.

    python -m benchmarks.real_models [TOK...]

Without a TOK it tries every tokenizer that has been fetched. A file is matched to its row by SHA-256. Give a
tiktoken file's word pattern as PATH@llama3. The exit status is 1 if any count differs.
"""

import argparse
import sys

from mmkit.languages.parallel_text import ntrex
from mmkit.store.atomic import sha256_of
from mmkit.store.workspace import Workspace
from mmkit.teaching.costs import real_models
from mmkit.tokenizer.load import known_tokenizers, load_tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("refs", metavar="TOK", nargs="*")
    tokenizers = map(load_tokenizer, parser.parse_args().refs or known_tokenizers(Workspace()))
    at_hand = {sha256_of(file): tokenizer for tokenizer in tokenizers for file in tokenizer.read_from}
    sentences, differs = ntrex().sentences, False
    for model in real_models():
        if (tokenizer := at_hand.get(model.sha256)) is None:
            print(f"{model.name:12} not at hand: {model.file}")
            continue
        counted = {code: tokenizer.count_tokens(sentences[code]) for code in model.tokens}
        figures = "  ".join(f"{code} {tokens:7,}" for code, tokens in counted.items())
        outcome = "as shipped" if counted == model.tokens else f"DIFFERS from {model.tokens}"
        print(f"{model.name:12} {figures}  ko/en {counted['ko'] / counted['en']:.2f}  {outcome}")
        differs |= counted != model.tokens
    sys.exit(differs)


if __name__ == "__main__":
    main()
