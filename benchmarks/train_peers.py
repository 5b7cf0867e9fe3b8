"""The peers of the rows that train, each as a process that imports nothing it does not need.

python -m benchmarks.train_peers bpetrainer|rustbpe SIZE TRAIN.jsonl OUT.json
python -m benchmarks.train_peers gigabpe SIZE TRAIN.txt OUT.json
python -m benchmarks.train_peers sweep SIZE,SIZE,... TRAIN.jsonl VAL.jsonl
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SPECIAL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
BYTE_LEVEL_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def _texts(path: str) -> Iterator[str]:
    with Path(path).open("rb") as lines:
        yield from (json.loads(line)["text"] for line in lines)


def _trained(size: int, train: str) -> Any:
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=SPECIAL_TOKENS, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(_texts(train), trainer)
    return tokenizer


def bpetrainer(size: str, train: str, out: str) -> None:
    _trained(int(size), train).save(out)


def rustbpe(size: str, train: str, out: str) -> None:
    from rustbpe import Tokenizer

    tokenizer = Tokenizer()
    tokenizer.train_from_iterator(_texts(train), int(size) - len(SPECIAL_TOKENS), pattern=BYTE_LEVEL_PATTERN)
    ranks = {bytes(token).hex(): rank for token, rank in tokenizer.get_mergeable_ranks()}
    Path(out).write_bytes(json.dumps(ranks).encode())


def gigabpe(size: str, train: str, out: str) -> None:
    from gigabpe import train_tokenizer

    train_tokenizer([train], int(size), out, special_tokens=SPECIAL_TOKENS, pretokenizer="bytelevel")


def sweep(sizes: str, train: str, val: str) -> None:
    texts, figures = list(_texts(val)), {}
    for size in sizes.split(","):
        encodings = _trained(int(size), train).encode_batch_fast(texts, add_special_tokens=False)
        figures[size] = sum(map(len, texts)) / sum(map(len, encodings))
    print(json.dumps(figures))


if __name__ == "__main__":
    {"bpetrainer": bpetrainer, "rustbpe": rustbpe, "gigabpe": gigabpe, "sweep": sweep}[sys.argv[1]](
        *sys.argv[2:]
    )
