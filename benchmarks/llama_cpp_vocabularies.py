"""Checks the GGUF reader against llama.cpp: the vocabularies in its models/ folder, and every `pre` that we know.

    python -m benchmarks.llama_cpp_vocabularies LLAMA_CPP/models

A vocabulary is compared with the .inp and .out files beside it, and with `llama-tokenize`, which must be on the
PATH. Each `pre` is tried on a vocabulary in which any two bytes merge, so that a wrong cut changes the ids.
"""

import argparse
import random
import subprocess
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path

import gguf

from benchmarks.llama_cpp_ids import their_ids
from mmkit.corpus.corpus import Corpus
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, stored_form
from mmkit.tokenizer.formats.gguf_pre import GGUF_PRE
from mmkit.tokenizer.formats.patterns import TELLING_TEXTS
from mmkit.tokenizer.load import load_tokenizer

_BETWEEN = "\n__ggml_vocab_test__\n"


def check_vocabulary(file: Path, text: str) -> None:
    tokenizer, inputs = load_tokenizer(file), Path(f"{file}.inp")
    with_ends = tokenizer.backend.encode("a").ids == their_ids(file, "a", bos=True)
    print(
        f"{file.name}: same ids {tokenizer.encode(text) == their_ids(file, text)}, same BOS {with_ends}",
        end="",
    )
    if inputs.exists():
        texts = inputs.read_bytes().decode().removesuffix(_BETWEEN).split(_BETWEEN)
        lines = Path(f"{file}.out").read_text(encoding="ascii").splitlines()
        same = [
            tokenizer.encode(text) == list(map(int, line.split()))
            for text, line in zip(texts, lines, strict=True)
        ]
        print(f", {sum(same)} of its {len(same)} tests", end="")
    print()


def check_pre(pre: str, file: Path, text: str) -> None:
    pairs = sorted(set(pairwise(stored_form(text.encode()))))
    random.Random(0).shuffle(pairs)
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list(["<s>", "<mask>", *stored_form(BYTES_IN_ID_ORDER), *map("".join, pairs)])
    writer.add_token_merges(list(map(" ".join, pairs)))
    writer.add_bos_token_id(0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    try:
        theirs = their_ids(file, text, bos=True)
    except subprocess.CalledProcessError:
        print(f"{pre}: unknown to this build of llama.cpp")
    else:
        print(f"{pre}: same ids and BOS {load_tokenizer(file).backend.encode(text).ids == theirs}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    models = parser.parse_args().models
    warnings.simplefilter("ignore")
    for file in sorted(models.glob("*.gguf")):
        check_vocabulary(file, "\n".join([*TELLING_TEXTS, *Corpus().texts("val")]))
    draw, characters = random.Random(0), "".join(TELLING_TEXTS)
    text = "".join(
        characters[(at := draw.randrange(len(characters))) : at + draw.randint(1, 7)] for _ in range(3000)
    )
    with tempfile.TemporaryDirectory() as folder:
        for pre in (pre for pre, rule in GGUF_PRE.items() if rule.byte_level):
            check_pre(pre, Path(folder, f"{pre}.gguf"), text)


if __name__ == "__main__":
    main()
