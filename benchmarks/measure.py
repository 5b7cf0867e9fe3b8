"""Time of measuring, beside plain `tokenizers` encoding the same text, and of a search in a large vocabulary.

python -m benchmarks.measure [--val FILE] [--tokenizer TOK] [--large TOK]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import tokenizers

from mmkit.corpus.corpus import Corpus
from mmkit.measure.doctor import doctor
from mmkit.measure.metrics import compression, measure
from mmkit.measure.vocabulary import Query, index_of, search
from mmkit.tokenizer.load import load_tokenizer

QUERIES = ("ㅎ", "하", "한", "한국", "a", "the", "1234", "EC 95")


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--val", help="the text; by default the sample's validation part")
    parser.add_argument("--tokenizer", default="sample-1024")
    parser.add_argument("--large", default="FacebookAI/xlm-roberta-base")
    options = parser.parse_args()
    corpus = Corpus(val=(options.val,)) if options.val else Corpus()
    tokenizer, large = load_tokenizer(options.tokenizer), load_tokenizer(options.large)
    plain, texts = tokenizers.Tokenizer.from_str(tokenizer.source), list(corpus.texts("val"))

    peer = seconds(lambda: plain.encode_batch(texts, add_special_tokens=False))
    print(
        f"| Work on {len(''.join(texts).encode()) / 1e6:.1f} MB | Seconds | Against `encode_batch` |\n|---|--:|--:|"
    )
    print(f"| `encode_batch`, text in memory | {peer:.2f} | 1.00 |")
    for work in (compression, measure):
        taken = seconds(partial(work, tokenizer, corpus))
        print(f"| `{work.__name__}`, from the file | {taken:.2f} | {taken / peer:.2f} |")

    print(f"\n| Work on {large.name} ({large.vocab_size:,} tokens) | Milliseconds |\n|---|--:|")
    print(f"| Index, once | {1000 * seconds(lambda: index_of(large), 1):.0f} |")
    slowest = max(seconds(partial(search, large, Query(text))) for text in QUERIES)
    print(f"| Slowest of {len(QUERIES)} searches | {1000 * slowest:.0f} |")
    print(f"| Doctor | {1000 * seconds(lambda: doctor(large)):.0f} |")


if __name__ == "__main__":
    main()
