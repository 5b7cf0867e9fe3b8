"""`mm doctor TOK --base BASE`, on our extensions and on the kinds that people make by hand."""

import json
from functools import cache

import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.measure.extension_checks import check_extension
from mmkit.tokenizer.bytelevel import stored_form
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import extend
from tests.training.test_characters import extended_by, llama_like
from tests.training.test_extension import with_model


def base():
    return load_tokenizer("sample-1024")


@cache
def sound():
    return extend(base(), 200, Corpus())


def failed(extended, old=None):
    return [finding.check for finding in check_extension(extended, old or base()) if not finding.ok]


def with_added(word):
    backend = base().backend.from_str(base().source)
    backend.add_tokens([word])
    return base().changed(source=backend.to_str())


def with_swapped_ids():
    vocab = dict(sound().spec["model"]["vocab"])
    vocab["a"], vocab["b"] = vocab["b"], vocab["a"]
    return with_model(sound(), vocab=vocab)


def with_appended(text, merges=()):
    model = base().spec["model"]
    vocab = model["vocab"] | {stored_form(text.encode()): 1024}
    return with_model(base(), vocab=vocab, merges=[*model["merges"], *merges])


def test_our_own_extensions_pass():
    assert failed(sound()) == failed(extended_by(100, True, True), llama_like()) == []


@pytest.mark.parametrize(
    ("make", "checks"),
    [
        (with_swapped_ids, ["old_ids"]),
        (lambda: sound().changed(config={**base().config, "eos_token": "<|endoftext|>"}), ["roles"]),
        (lambda: sound().changed(config={**base().config, "chat_template": "{{ messages }}"}), ["roles"]),
        (lambda: with_appended("뷁뷁"), ["reachable"]),
        (lambda: with_appended("a!", [["a", "!"]]), ["reachable"]),  # the word pattern cuts between the two
        (lambda: with_added("습"), ["never_longer"]),
    ],
)
def test_each_kind_of_mistake_fails_its_own_check(make, checks):
    assert failed(make()) == checks


def test_the_command(mm, tmp_path):
    good, bad = save_tokenizer(sound(), tmp_path / "good"), save_tokenizer(with_added("습"), tmp_path / "bad")
    assert mm("doctor", good, "--base", "sample-1024").status == 0
    ran = mm("doctor", bad, "--base", "sample-1024", "--json")
    [finding] = [finding for finding in json.loads(ran.out) if not finding["ok"]]
    assert (ran.status, finding["check"], "습" in finding["example"]) == (1, "never_longer", True)
