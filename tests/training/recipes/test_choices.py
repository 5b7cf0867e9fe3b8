"""A mix of sources, word patterns, digits and added tokens, against BpeTrainer and AutoTokenizer."""

import json
import re

import pytest
import tokenizers
from tokenizers import models, pre_tokenizers, trainers

import mmkit
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS, lab_tokenizer
from mmkit.training.counting.counts import count_words
from mmkit.training.train import TrainOptions, train
from tests.training.recipes.test_recipes import auto, corpus_of, refusal

NUMBERS = [f"It's {year}년, HTTPServer  {year * 37}원\n\n(끝) ２０２４" for year in range(1990, 2030)]
KOREAN = list(Corpus().texts("val"))[:40]
ENGLISH = [f"the {a} {b}s" for a in ("quick", "lazy", "sleepy") for b in ("fox", "dog", "student")]


def merges_of_bpe_trainer(tokenizer, texts):
    plain = tokenizers.Tokenizer(models.BPE())
    plain.pre_tokenizer = tokenizer.backend.pre_tokenizer
    trainer = trainers.BpeTrainer(
        vocab_size=tokenizer.vocab_size,
        special_tokens=list(SPECIAL_TOKENS),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    plain.train_from_iterator(texts, trainer)
    return json.loads(plain.to_str())["model"]["merges"]


def longest_number(tokenizer):
    pieces = (tokenizer.decode([id_]) for id_ in tokenizer.encode(NUMBERS[9]))
    return max(len(number) for piece in pieces for number in re.findall("[0-9]+", piece))


@pytest.mark.parametrize("digits", [None, "single", "three", "any"])
@pytest.mark.parametrize("pattern", [None, "cl100k", "O200K_base", "qwen2", r" ?\S+|\s+"])
def test_a_pattern_gives_the_merges_of_bpe_trainer(pattern, digits, tmp_path):
    tokenizer = train(
        900, corpus_of(tmp_path, *NUMBERS, *KOREAN[:3]), TrainOptions(pattern=pattern, digits=digits)
    )
    assert tokenizer.spec["model"]["merges"] == merges_of_bpe_trainer(tokenizer, NUMBERS + KOREAN[:3])
    usual = {"cl100k": "three", "O200K_base": "three", "qwen2": "single"}.get(pattern, "any")
    assert longest_number(tokenizer) == {"single": 1, "three": 3, "any": 5}[digits or usual]
    assert tokenizer.decode(tokenizer.encode(NUMBERS[0])) == NUMBERS[0]


@pytest.mark.parametrize("recipe", ["korean", "compact", "unigram"])
def test_the_other_recipes_cut_digits_too(recipe, tmp_path):
    corpus = corpus_of(tmp_path, *NUMBERS, *(f"{text}!" for text in NUMBERS))
    assert longest_number(train(600, corpus, TrainOptions(recipe=recipe, digits="single"))) == 1


def test_a_pattern_that_drops_characters_is_refused_with_an_example():
    assert "in '안녕하세요, 2024년 3월입니다!' it does not match ','" in str(refusal(400, pattern=r"\w+|\s+"))


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"pattern": "("}, "bad_pattern"),
        ({"pattern": "gpt4"}, "pattern_drops"),
        ({"pattern": "cl100k", "recipe": "compact"}, "no_pattern"),
        ({"digits": "two"}, "unknown_digits"),
        ({"digits": "single", "recipe": "bert"}, "no_digits"),
        ({"reserve": -1}, "bad_reserve"),
        ({"reserve": 200}, "under_floor"),
        ({"add_special_tokens": ["<|im_end|>"]}, "special_taken"),
        ({"like": lab_tokenizer("x", []), "special_tokens": ["<s>"]}, "like_and_special"),
    ],
)
def test_refusals(options, key):
    assert refusal(400, **options).key == f"recipes.{key}"


def test_added_and_spare_tokens_follow_the_recipes_own():
    tokenizer = mmkit.train("0.4k", add_special_tokens=["<think>", "<unk>"], reserve=2)
    names = [*SPECIAL_TOKENS, "<think>", "<unk>", "<|reserved_0|>", "<|reserved_1|>"]
    assert tokenizer.encode("".join(names)) == list(range(7))
    assert (tokenizer.vocab_size, tokenizer.role_id("eos"), tokenizer.role_id("unk")) == (400, 2, 4)


@pytest.mark.parametrize("recipe", ["minimind", "korean", "compact"])
def test_like_minimind_drops_into_its_training_code(recipe, minimind, tmp_path):
    ours = auto(
        train(500, corpus_of(tmp_path, *KOREAN), TrainOptions(recipe=recipe, like=minimind)),
        tmp_path / "ours",
    )
    theirs = auto(minimind, tmp_path / "theirs")
    assert len(theirs.added_tokens_decoder) == 36
    assert ours.added_tokens_decoder == theirs.added_tokens_decoder
    assert (len(ours), ours.special_tokens_map) == (500, theirs.special_tokens_map)
    turns = [{"role": "user", "content": "안녕"}, {"role": "assistant", "content": "네"}]
    assert ours.apply_chat_template(turns, tokenize=False) == theirs.apply_chat_template(
        turns, tokenize=False
    )


def test_like_keeps_ids_at_the_end_of_a_vocabulary_or_refuses(tmp_path):
    backend = tokenizers.Tokenizer.from_str(train(400).source)
    backend.add_special_tokens(["<|eot|>"])
    like = mmkit.Tokenizer("late", backend.to_str(), {"eos_token": "<|eot|>"})
    ours = train(450, options=TrainOptions(like=like))
    assert sorted(ours.backend.get_vocab().values()) == list(range(450))
    assert auto(ours, tmp_path).eos_token_id == 400
    assert ours.decode(ours.encode(f"{KOREAN[0]}<|eot|>")) == f"{KOREAN[0]}<|eot|>"
    assert refusal(400, like=like).params["needed"] == 401
    assert refusal(450, corpus_of(tmp_path, "가나"), like=like).key == "recipes.like_not_reached"


@pytest.fixture
def mix(tmp_path):
    paths = tmp_path / "ko.txt", tmp_path / "en.txt"
    for path, texts in zip(paths, (KOREAN, ENGLISH), strict=True):
        path.write_text("\n".join(texts), encoding="utf-8")
    return lambda *shares: Corpus(mix=tuple(zip(map(str, paths), shares, strict=True)), holdout=0)


def test_a_weight_counts_as_repeating_the_source(mix):
    korean, english = (sum(map(len, texts)) for texts in (KOREAN, ENGLISH))
    tokenizer = train(600, mix(korean, 5 * english))
    assert [source["weight"] for source in tokenizer.info["sources"]] == [1, 5]
    assert tokenizer.spec["model"]["merges"] == merges_of_bpe_trainer(tokenizer, KOREAN + 5 * ENGLISH)


def test_shares_are_relative_and_no_word_is_lost(mix):
    words = dict(count_words(mix(70, 30), "all").items())
    assert words == dict(count_words(mix(0.7, 0.3), "all").items())
    assert words.keys() == dict(count_words(Corpus(train=mix(1, 1).train), "all").items()).keys()
    chars = sum(len(word.decode()) * count for word, count in words.items())
    assert sum(map(len, KOREAN)) / chars == pytest.approx(0.7, abs=0.01)


def test_compact_reaches_the_shares_by_sampling(mix):
    korean, english = train(400, mix(1, 1), TrainOptions(recipe="compact")).info["sources"]
    assert english["weight"] == 1
    assert korean["weight"] * korean["chars"] == pytest.approx(english["chars"])


def test_shares_too_far_apart_are_refused(mix):
    with pytest.raises(InputError, match="far apart"):
        train(400, mix(1, 1e-18))


def test_the_commands_report_by_source_and_save_weighted_counts(mm, mix, tmp_path):
    korean, english = mix(1, 1).train
    shares = ("--mix", f"{korean}=70", "--mix", f"{english}=30")
    result = mm("train", 500, tmp_path / "a.json", *shares, "--val", korean, "--val", english, "--json").json
    assert [source["share"] for source in result["sources"]] == [0.7, 0.3]
    tokens = mmkit.load_tokenizer(tmp_path / "a.json").count_tokens(ENGLISH)
    rate = result["sources"][1]["training_chars_per_token"]
    assert rate == result["validation_chars_per_token"]["en"] == sum(map(len, ENGLISH)) / tokens
    assert "70.0%" in mm("train", 500, tmp_path / "a.json", *shares).out
    assert mm("count", tmp_path / "counts.parquet", *shares).status == 0
    assert mm("train", 500, tmp_path / "b.json", "--train", tmp_path / "counts.parquet").status == 0
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
