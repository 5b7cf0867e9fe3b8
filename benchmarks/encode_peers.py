"""The peers of the rows that encode, each as a process that imports nothing it does not need.

python -m benchmarks.encode_peers tokenizers TEXT.jsonl TOKENIZER.json...
python -m benchmarks.encode_peers gigatoken TEXT.jsonl TOKENIZER.json [OUT.bin]
"""

import json
import sys
from pathlib import Path

BATCH_RECORDS = 10_000
EOS_ID = 2


def tokenizers(text: str, *paths: str) -> None:
    """Prints each tokenizer's number of tokens."""
    from tokenizers import Tokenizer

    with Path(text).open("rb") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    batches = [texts[start : start + BATCH_RECORDS] for start in range(0, len(texts), BATCH_RECORDS)]
    counts = []
    for tokenizer in map(Tokenizer.from_file, paths):
        encoded = (tokenizer.encode_batch_fast(batch, add_special_tokens=False) for batch in batches)
        counts.append(sum(sum(map(len, batch)) for batch in encoded))
    print(json.dumps(counts))


def gigatoken(text: str, path: str, out: str | None = None) -> None:
    """Reads the file with gigatoken's own reader. With `out`, it writes the ids with an eos after each record."""
    import awkward
    import numpy as np
    from gigatoken import JsonlFileSource, Tokenizer

    encoded = Tokenizer(path).encode_files(JsonlFileSource([text]))
    ids = awkward.to_numpy(awkward.flatten(encoded))
    if out:
        np.insert(ids.astype("<u2"), awkward.to_numpy(awkward.num(encoded)).cumsum(), EOS_ID).tofile(out)
    print(json.dumps([len(ids)]))


if __name__ == "__main__":
    (gigatoken if sys.argv[1] == "gigatoken" else tokenizers)(*sys.argv[2:])
