"""The share of a training's processor time that goes into passing over personal identifiers.

python -m benchmarks.personal TRAIN [SIZE]
"""

import os
import sys
import tempfile
import time
from statistics import median

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.personal import suspects, without_identifiers
from mmkit.training.train import train

RUNS = 3


def training_seconds(corpus: Corpus, size: int) -> float:
    with tempfile.TemporaryDirectory() as os.environ["MMKIT_CACHE"]:
        start = time.process_time()
        train(size, corpus)
        return time.process_time() - start


def search_seconds(corpus: Corpus) -> float:
    seconds = 0.0
    for batch in corpus.batches("train", by_source=False):
        encoded = list(map(str.encode, batch.texts))
        start = time.process_time()
        for index in suspects(encoded):
            without_identifiers(batch.texts[index])
        seconds += time.process_time() - start
    return seconds


def main(path: str, size: str = "32000") -> None:
    corpus = Corpus(train=(path,))
    train(300)  # This loads the engine.
    whole = median(training_seconds(corpus, int(size)) for _ in range(RUNS))
    search = median(search_seconds(corpus) for _ in range(RUNS))
    print(f"{search:.2f} of {whole:.2f} processor seconds: {search / whole:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
