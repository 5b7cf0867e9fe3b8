"""What we write gives the same ids and text in `tokenizers` 1.0, which is installed apart for this test."""

import json
import os
import subprocess
import sys

import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import extend
from mmkit.training.recipes.table import RECIPES
from mmkit.training.train import TrainOptions, train
from tests.tokenizer.oracles import CASES, real_texts

IN_THE_NEXT = """
import json, sys, tokenizers
assert tokenizers.__version__.startswith("1.")
theirs = tokenizers.Tokenizer.from_file(sys.argv[1]).compile()
ids = [list(map(int, theirs.encode(text, add_special_tokens=False).ids)) for text in json.load(sys.stdin)]
print(json.dumps([ids, [theirs.decode(each, skip_special_tokens=False) for each in ids]]))
"""
WRITTEN = {
    **{recipe: lambda recipe=recipe: train(2400, options=TrainOptions(recipe=recipe)) for recipe in RECIPES},
    "pattern": lambda: train(
        600, options=TrainOptions(pattern="o200k", digits="single", normalizer="nfc", reserve=2)
    ),
    "normalised unigram": lambda: train(600, options=TrainOptions(recipe="unigram", normalizer="nfkc")),
    "extension": lambda: extend(load_tokenizer(CASES / "roles-in-map"), 50, Corpus()),
    "metaspace extension": lambda: extend(load_tokenizer(CASES / "metaspace-bpe"), 50, Corpus()),
    **{
        name: lambda name=name: load_tokenizer(CASES / name)
        for name in ("bert", "bpe", "ko.gguf", "ko.model")
    },
}


@pytest.fixture(scope="module")
def next_tokenizers(shared_data, tmp_path_factory):
    """The environment that imports it. Skipped with the reference data, so a plain clone needs no network."""
    folder = tmp_path_factory.mktemp("next")
    uv = [sys.executable, "-m", "uv", "pip", "install", "--system-certs", "--python", sys.executable]
    subprocess.run([*uv, "--quiet", "--no-deps", "--target", str(folder), "tokenizers==1.0.1"], check=True)
    return os.environ | {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize("name", WRITTEN)
def test_it_loads_with_the_same_ids(name, next_tokenizers, tmp_path):
    ours = WRITTEN[name]()
    texts = [*real_texts(), " 앞뒤 ".join(ours.roles.values())]
    command = [sys.executable, "-c", IN_THE_NEXT, str(save_tokenizer(ours, tmp_path / "tokenizer.json"))]
    done = subprocess.run(command, input=json.dumps(texts).encode(), capture_output=True, env=next_tokenizers)
    assert done.returncode == 0, done.stderr.decode()
    ids = [encoding.ids for encoding in ours.backend.encode_batch(texts, add_special_tokens=False)]
    assert json.loads(done.stdout) == [ids, ours.backend.decode_batch(ids, skip_special_tokens=False)]
