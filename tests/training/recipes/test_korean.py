"""The korean recipe: its phrases and merges against plain oracles, its savings, and its ids in other tools."""

import base64
import json
import random
import re
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import tiktoken
from gguf import GGUFReader
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Regex, pre_tokenizers

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.languages.parallel_text import built_in_pairs
from mmkit.measure.curve import tokens_by_size
from mmkit.progress import silent
from mmkit.tokenizer.formats.convert import convert
from mmkit.tokenizer.formats.patterns import TELLING_TEXTS
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.pieces import token_bytes
from mmkit.training import compiled
from mmkit.training.counting.counts import count_words, save_counts
from mmkit.training.counting.cutting import LEANING, Cutter, find_phrases
from mmkit.training.counting.word_counts import WordCounts
from mmkit.training.extension import extend
from mmkit.training.merges import _BYTES, learn_merges
from mmkit.training.train import TrainOptions, train

KOREAN = TrainOptions(recipe="korean")
WORD = r"[^\s\p{N}]+"
PHRASES = pre_tokenizers.Split(
    Regex(
        r"[0-9]{1,3}(?=(?:[0-9]{3})*(?![0-9]))|\p{N}|[\r\n]+|[^\S\r\n]+"
        rf"|{WORD}(?: (?=[{LEANING}]|[a-z]{{1,3}} ){WORD}){{0,2}} ?"
    ),
    "isolated",
)
HARD = [
    "12345678 1,000원 ①123 12①34 １２３４",
    "할 수 있다.  \n\n    것이다 \t끝 ",
    "ㅋ" * 41,
    *TELLING_TEXTS,
]


def written(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
    return str(path)


@cache
def trained():
    return train(3000, options=KOREAN)


@given(st.lists(st.text() | st.text(" \n\r\t\u3000가수있.abX123①"), max_size=4))
@example(["할 수 있는 것 같다. one of the a b", "12", "3456", "x of", " a"])
def test_phrases_are_what_their_pattern_matches(texts):
    compiled.load(find_phrases, progress=silent)
    chunks = Cutter(None, phrases=True).cut([text.encode() for text in texts], np.ones(len(texts), np.int64))
    found = [phrase.decode() for chunk in chunks for phrase, _ in chunk.items()]
    assert found == [phrase for text in texts for phrase, _ in PHRASES.pre_tokenize_str(text)]


def test_a_short_record_weighs_less(tmp_path):
    corpus = Corpus(train=written(tmp_path / "a.jsonl", ["가" * 5, "나" * 20, "다" * 500]), holdout=0)
    assert count_words(corpus, "train", phrases=True).counts.tolist() == [32, 16, 8]


def test_the_engine_takes_the_pair_with_the_highest_count_times_worth():
    draw = random.Random(0)
    counts = Counter(bytes(draw.choices(b"abc", k=draw.randint(2, 7))) for _ in range(300))

    def worth(token, count):
        return 1 + count % 7, len(token)

    start = _BYTES._replace(counts=range(256))
    merges = learn_merges(WordCounts.from_mapping(counts), 50, min_frequency=3, start=start, worth=worth)
    worths = {piece: worth(piece, count) for count, piece in enumerate(start.pieces)}
    words = {
        b"|%s|" % b"||".join(word[at : at + 1] for at in range(len(word))): n for word, n in counts.items()
    }
    for left, right, count in merges:
        pairs = Counter()
        for word, times in words.items():
            for pair in pairwise(word[1:-1].split(b"||")):
                pairs[pair] += times
        best = max(n * worths[one][0] * worths[other][1] for (one, other), n in pairs.items() if n >= 3)
        assert (pairs[left, right], count * worths[left][0] * worths[right][1]) == (count, best)
        worths[left + right] = worth(left + right, count)
        words = {
            word.replace(b"|%s||%s|" % (left, right), b"|%s|" % (left + right)): n
            for word, n in words.items()
        }
    assert len(merges) == 50


def test_tokens_are_whole_characters_that_merging_reaches():
    tokenizer = trained()
    assert tokenizer.spec["model"]["type"] == "BPE"
    for token, id_ in tokenizer.backend.get_vocab(with_added_tokens=False).items():
        if id_ >= 259:
            assert [each.id for each in tokenizer.backend.model.tokenize(token)] == [id_]
            assert re.fullmatch("\ufffd|[^\ufffd]+", token_bytes(tokenizer)[id_].decode(errors="replace"))
    assert "수 있".encode() in b"|".join(token_bytes(tokenizer))


def test_tiktoken_and_gguf_give_the_same_ids(tmp_path):
    corpus = Corpus(train=written(tmp_path / "a.jsonl", [*Corpus().texts("val"), *HARD * 9]), holdout=0)
    tokenizer, texts = train(2000, corpus, KOREAN), [*HARD, "\n".join(Corpus().texts("train"))[:20_000]]
    for name in ("k.tiktoken", "k.gguf"):
        convert(tokenizer, tmp_path / name)
    rows = map(bytes.split, (tmp_path / "k.tiktoken").read_bytes().splitlines())
    pattern = tokenizer.spec["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
    ranks = {base64.b64decode(token): int(id_) for token, id_ in rows}
    theirs = tiktoken.Encoding("k", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    assert [theirs.encode(text) for text in texts] == tokenizer.encode_batch(texts)
    assert load_tokenizer(tmp_path / "k.gguf").encode_batch(texts) == tokenizer.encode_batch(texts)
    assert GGUFReader(tmp_path / "k.gguf").fields["tokenizer.ggml.pre"].contents() == "superbpe"


def test_an_extension_keeps_its_ids_in_gguf_beside_other_numerals(tmp_path):
    texts = ["⑦번 문항 ４월 ⅲ장", "문항⑦ 끝"]
    corpus = Corpus(train=written(tmp_path / "a.jsonl", texts * 9), val=written(tmp_path / "b.jsonl", HARD))
    convert(extended := extend(trained(), 12, corpus), tmp_path / "k.gguf")
    assert load_tokenizer(tmp_path / "k.gguf").encode_batch(texts) == extended.encode_batch(texts)


def test_a_mix_keeps_its_shares_although_short_records_weigh_less(tmp_path):
    short, long = (
        written(tmp_path / "a.jsonl", ["가나 다라"] * 99),
        written(tmp_path / "b.jsonl", ["wxyz " * 50]),
    )
    phrases = count_words(Corpus(mix=((short, 70), (long, 30)), holdout=0), "train", phrases=True)
    english = sum(len(phrase) * count for phrase, count in phrases.items() if phrase.isascii())
    assert english / phrases.text_chars == pytest.approx(0.3, abs=0.005)


def test_a_sweep_gives_what_training_at_each_size_does(mm):
    swept = mm("sweep", "--sizes", "400,3000", "--recipe", "korean", "--json").json
    texts = list(Corpus().texts("val"))
    assert swept["400"] == sum(map(len, texts)) / train(400, options=KOREAN).count_tokens(texts)
    assert "cannot be swept" in mm("sweep", "--recipe", "compact").err


def test_count_files_and_long_numbers_are_refused(tmp_path):
    save_counts(Corpus(), tmp_path / "counts.parquet")
    with pytest.raises(InputError, match="korean recipe learns across spaces"):
        train(400, Corpus(train=tmp_path / "counts.parquet"), KOREAN)
    with pytest.raises(InputError, match="at most three digits"):
        train(400, options=TrainOptions(recipe="korean", digits="any"))


def test_it_saves_seven_percent_on_news_and_costs_english_nothing(shared_data, tmp_path):
    lab, news = str(shared_data / "lab/pretrain.jsonl"), shared_data / "MicrosoftTranslator/NTREX/NTREX-128"
    korean, english = (
        (news / f"newstest2019-{name}.txt").read_text(encoding="utf-8").splitlines()
        for name in ("ref.kor", "src.eng")
    )
    ours, plain = (train(32_000, Corpus(train=lab), options) for options in (KOREAN, TrainOptions()))
    assert ours.count_tokens(korean) <= 0.93 * plain.count_tokens(korean)
    mix = Corpus(mix=((lab, 70), (written(tmp_path / "en.jsonl", built_in_pairs().sentences["en"]), 30)))
    ours, plain = (train(6400, mix, options) for options in (KOREAN, TrainOptions()))
    assert (tokens_by_size(ours, english) <= tokens_by_size(plain, english))[[384, 512, 1024, 6400]].all()
