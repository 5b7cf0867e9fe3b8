"""One training as a process of its own, which prints the seconds of each phase.

python -m benchmarks.train_phases SIZE TRAIN MEMORY OUT.json
"""

import json
import sys
import time
from itertools import pairwise

from mmkit.corpus.corpus import Corpus
from mmkit.progress import Step
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.training.memory import parse_size
from mmkit.training.train import TrainOptions, train

PHASES = {
    "corpus.reading": "reading, cutting and counting",
    "engine.sorting": "adding up and sorting",
    "engine.preparing": "indexing the pairs",
    "engine.merging": "merging and saving",
}


def main(size: str, corpus: str, memory: str, out: str) -> None:
    began = {"the checksum and loading the engine": time.perf_counter()}

    def note(step: Step) -> None:
        began.setdefault(PHASES[step.stage.key], time.perf_counter())

    tokenizer = train(
        int(size),
        Corpus(train=(corpus,), holdout=0),
        TrainOptions(memory_bytes=parse_size(memory)),
        progress=note,
    )
    save_tokenizer(tokenizer, out)
    spans = pairwise([*began.values(), time.perf_counter()])
    seconds = {phase: end - start for phase, (start, end) in zip(began, spans, strict=True)}
    print(json.dumps({"seconds": seconds, "dropped_share": tokenizer.info["dropped_share"]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
