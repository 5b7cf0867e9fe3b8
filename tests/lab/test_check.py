"""A student's folder, made with plain `tokenizers`, and the classic mistakes in it."""

import json
import shutil
from pathlib import Path

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from mmkit.corpus.corpus import Corpus
from mmkit.lab.steps import STEP_FILES

EXAMPLE = Path(__file__).resolve().parents[2] / "artifacts" / "example"
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TRAIN, VAL = (list(Corpus().texts(part)) for part in ("train", "val"))


def trained(texts=TRAIN, size=1024, special=SPECIAL, alphabet=True):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    options = {"special_tokens": special, "initial_alphabet": pre_tokenizers.ByteLevel.alphabet() * alphabet}
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=size, show_progress=False, **options))
    return tokenizer


def figures(tokenizer, texts):
    tokens, joined = sum(map(len, tokenizer.encode_batch(texts))), "".join(texts)
    return {
        "tokens": tokens,
        "chars_per_token": len(joined) / tokens,
        "bytes_per_token": len(joined.encode()) / tokens,
    }


def counts(embedding, rest):
    return {"embedding": embedding, "total": embedding + rest, "share": embedding / (embedding + rest)}


@pytest.fixture
def folder(tmp_path):
    for name in STEP_FILES:
        shutil.copy(EXAMPLE / name, tmp_path)
    shutil.copytree(EXAMPLE / "data", tmp_path / "data")
    return tmp_path


@pytest.fixture
def findings(folder, mm):
    """Writes one file into the folder, and gives what the check says of it."""

    def check(name, content):
        (folder / name).write_text(
            content if isinstance(content, str) else json.dumps(content), encoding="utf-8"
        )
        ran = mm("check", folder, "--json")
        [step] = [step for step in ran.json if step["file"] == name]
        assert step["ok"] or ran.status == 1
        return " ".join(step["findings"])

    return check


def test_a_right_folder_passes(pinned_data, folder, mm):
    ran = mm("check", folder, "--json")
    assert (ran.status, [step["ok"] for step in ran.json]) == (0, [True] * 8)
    assert mm("check", EXAMPLE).status == 0


def test_steps_that_need_an_absent_minimind_are_not_called_right(folder, mm):
    ran = mm("check", folder, "--json")
    assert [step["file"] for step in ran.json if step["ok"] is None] == [*STEP_FILES[:2], "report.md"]
    assert "Not checked" in ran.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"special": []}, "special tokens were left out of training"),
        ({"alphabet": False}, "of the 256 bytes are missing"),
        ({"size": 900}, "vocab_size is 900"),
        ({"texts": TRAIN + VAL}, "trained on the validation text"),
        ({"texts": TRAIN[::2]}, "not those of this training text"),
    ],
)
def test_mistakes_in_training(findings, options, words):
    assert words in findings("tokenizer.json", trained(**options).to_str())


def test_special_tokens_added_after_training_are_caught(findings):
    tokenizer = trained(size=1021, special=[])
    tokenizer.add_special_tokens(SPECIAL)
    assert "[1021, 1022, 1023]" in findings("tokenizer.json", tokenizer.to_str())


def test_mistakes_in_measuring(findings):
    tokenizer = trained()
    right = figures(tokenizer, VAL)
    assert findings("own.json", {key: round(value, 4) for key, value in right.items()}) == ""
    assert "measured on the training text" in findings("own.json", figures(tokenizer, TRAIN))
    mean = sum(len(text) / len(tokenizer.encode(text)) for text in VAL) / len(VAL)
    assert "mean of each record" in findings("own.json", right | {"chars_per_token": mean})
    on_training = {size: figures(trained(size=size), TRAIN)["chars_per_token"] for size in (384, 512, 1024)}
    assert "measured on the training text" in findings("sweep.json", on_training)


def test_a_foreign_small_model_is_checked_for_its_arithmetic_alone(findings):
    right = json.loads((EXAMPLE / "embed_share.json").read_bytes())
    foreign = {"ours": counts(1024 * 96, 500_000), "ours_vocab6400": counts(6400 * 96, 500_000)}
    assert findings("embed_share.json", right | foreign) == ""
    twice = {name: counts(c["embedding"], c["total"]) for name, c in (right | foreign).items()}
    assert findings("embed_share.json", twice).count("tied embedding is counted twice") == 2
    assert "ours.share" in findings("embed_share.json", right | {"ours": right["ours"] | {"share": 0.5}})


def test_a_report_without_its_sections_and_figures(pinned_data, findings):
    said = findings("report.md", "# 보고서\n\n## 우리 토크나이저\n")
    assert (said.count("section"), said.count("three decimals")) == (2, 2)


@pytest.mark.parametrize(
    "content", ["", "[]", '{"ours": 1, "ids": 2, "tokens": NaN, "384": "x", "model": 3}']
)
def test_nonsense_is_a_finding_in_every_file(pinned_data, folder, mm, content):
    for name in STEP_FILES:
        (folder / name).write_text(content, encoding="utf-8")
    ran = mm("check", folder, "--json")
    assert (ran.status, [step["file"] for step in ran.json if step["ok"]]) == (1, [])


def test_the_corpus_comes_from_options_then_data_then_the_manifest(pinned_data, folder, mm):
    assert mm("check", folder, "--train", EXAMPLE / "data/pretrain.jsonl").status == 1
    shutil.rmtree(folder / "data")
    ran = mm("check", folder)
    assert (ran.status, "--train and --val" in ran.err) == (2, True)
    assert mm("check", folder, "--corpus", "sample").status == 0
    shutil.copy(EXAMPLE / "manifest.json", folder)
    assert mm("check", folder).status == 0
