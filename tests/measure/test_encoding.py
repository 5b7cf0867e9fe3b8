"""Each fast way gives exactly the ids of plain `tokenizers`, for every kind of tokenizer that it accepts."""

import json
import random
from copy import deepcopy
from functools import cache

import pytest
import tokenizers
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, trainers

from mmkit.measure import chunks as chunking
from mmkit.measure import encoding
from mmkit.measure.chunks import chunks
from mmkit.measure.encoding import (
    WORD_PATTERNS,
    ByGigatoken,
    ByWords,
    Encoder,
    cuts_into_words,
    suits_gigatoken,
)
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.patterns import word_cutter
from mmkit.tokenizer.load import load_tokenizer
from tests.tokenizer.kinds import KINDS, kind
from tests.tokenizer.oracles import CASES, real_texts

WORDS = "안녕 하세요 한국어 습니다 똠 힣 ㅋㅋ ㅠ ㈜ the cat The I'M 's 'll 'ſ a B é 1 12 12345 ① . ! / ( ) _ ´ ▁ 😀 中"
ADDED = "<s> <unk> <m> <|im_end|> <|endoftext|> 사람 3·1"
RARE = (
    "\u11ab\u0301\u200d\uf9e1\x00\x1f\x85\xa0\u3000\ufffd\ua7ce\U000323b0"  # the last two are of Unicode 17
)
BITS = [*WORDS.split(), *ADDED.split(), *RARE, "\u1112\u1161", "\n", "\r\n", "\t", "  ", *" " * 16]
CHANCE = random.Random(0)
TEXTS = ["".join(CHANCE.choices(BITS, k=CHANCE.randrange(14))) for _ in range(1500)]
CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LEAD, SPACES = r"[^\r\n\p{L}\p{N}]?", r"\s*[\r\n]+|\s+(?!\S)|\s+"
PATTERNS = {
    "llama3": rf"{CONTRACTION}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}",
    "qwen2": rf"{CONTRACTION}|{LEAD}\p{{L}}+|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}",
    "o200k": rf"{LEAD}{UPPER}*{LOWER}+{CONTRACTION}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}",
}
MARK = normalizers.Replace(" ", "▁")


@cache
def across_words():
    """Merges that ignore the words, so that a word boundary in the wrong place changes the ids."""
    backend = tokenizers.Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = (
        pre_tokenizers.ByteLevel(False, use_regex=False),
        decoders.ByteLevel(),
    )
    options = {
        "initial_alphabet": pre_tokenizers.ByteLevel.alphabet(),
        "special_tokens": ["<s>", "<|im_end|>"],
    }
    backend.train_from_iterator(TEXTS, trainers.BpeTrainer(vocab_size=2500, show_progress=False, **options))
    return backend.to_str()


def bpe(pattern=None, *, normalizer=None, added=(), ignore_merges=False, shuffled=False, cutters=None):
    spec = json.loads(across_words())
    spec["model"]["ignore_merges"] = ignore_merges
    if shuffled:  # neither the ids nor the merges are in the order of training
        tokens = list(spec["model"]["vocab"])
        tokens[2:] = random.Random(1).sample(tokens[2:], len(tokens) - 2)
        spec["model"]["vocab"] = {token: id_ for id_, token in enumerate(tokens)}
        random.Random(2).shuffle(spec["model"]["merges"])
    backend = tokenizers.Tokenizer.from_str(json.dumps(spec))
    backend.normalizer, backend.pre_tokenizer = normalizer, pre_tokenizers.ByteLevel(False)
    if pattern:
        cutters = [
            pre_tokenizers.Split(Regex(pattern), "isolated"),
            pre_tokenizers.ByteLevel(False, use_regex=False),
        ]
    if cutters:
        backend.pre_tokenizer = pre_tokenizers.Sequence(cutters)
    backend.add_tokens(list(added))
    return Tokenizer("bpe", backend.to_str())


def assert_same_ids(tokenizer, way, texts=TEXTS):
    oracle = tokenizers.Tokenizer.from_str(tokenizer.source)
    batches = [(texts[start : start + 100], "text") for start in range(0, len(texts), 100)]
    got = [ids for chunk in chunks(batches) for ids in way(chunk).tolist()]
    right = [each.ids for each in oracle.encode_batch(texts, add_special_tokens=False)]
    assert [text for text, ids, other in zip(texts, got, right, strict=True) if ids != other][:5] == []


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunking, "CHUNK_CHARS", 3000)
    monkeypatch.setattr(chunking, "_MAX_KNOWN_WORDS", 800)
    monkeypatch.setattr(encoding, "FAST_FROM_CHARS", 0)


FOR_GIGATOKEN = {
    "gpt2": {},
    **{name: {"pattern": pattern} for name, pattern in PATTERNS.items()},
    "nfc": {"normalizer": normalizers.NFC()},
    "nfkc": {"normalizer": normalizers.NFKC(), "added": ["(주)", "①!"]},
    "added": {"added": ["사람", "3·1", "s>", AddedToken("<m>", lstrip=True, rstrip=True, normalized=False)]},
    "whole-words": {"pattern": PATTERNS["llama3"], "ignore_merges": True},
    "shuffled": {"shuffled": True},
    "shuffled-whole-words": {"shuffled": True, "ignore_merges": True},
}


@pytest.mark.parametrize("name", FOR_GIGATOKEN)
def test_gigatoken_gives_the_same_ids(name):
    tokenizer = bpe(**FOR_GIGATOKEN[name])
    assert suits_gigatoken(tokenizer)
    assert_same_ids(tokenizer, ByGigatoken(tokenizer, reload_chars=10_000))


@cache
def with_byte_fallback(words):
    backend = tokenizers.Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    backend.normalizer, backend.pre_tokenizer = MARK, pre_tokenizers.Split(Regex(words), "isolated")
    special = ["<unk>", "<s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = trainers.BpeTrainer(
        vocab_size=1500, limit_alphabet=45, special_tokens=special, show_progress=False
    )
    backend.train_from_iterator(TEXTS, trainer)
    spec = json.loads(backend.to_str())
    return spec | {"added_tokens": spec["added_tokens"][:2]}


@pytest.mark.parametrize(("words", "is_shuffled"), [("▁*[^▁]*", False), (".+", False), (".+", True)])
@pytest.mark.parametrize(
    ("normalizer", "cutter"),
    [
        (normalizers.Sequence([normalizers.Prepend("▁"), MARK]), None),
        (None, pre_tokenizers.Metaspace(prepend_scheme="first", split=False)),
        (MARK, None),
        (MARK, pre_tokenizers.Split(" ", "merged_with_previous")),
    ],
)
def test_gigatoken_gives_the_same_ids_with_byte_fallback(normalizer, cutter, words, is_shuffled):
    spec = deepcopy(with_byte_fallback(words))
    if is_shuffled:
        random.Random(2).shuffle(spec["model"]["merges"])
    backend = tokenizers.Tokenizer.from_str(json.dumps(spec))
    backend.normalizer, backend.pre_tokenizer = normalizer, cutter
    backend.add_tokens(
        ["사람", "▁cat", AddedToken("3·1", normalized=False), AddedToken("\n", normalized=False)]
    )
    tokenizer = Tokenizer("llama2", backend.to_str())
    assert suits_gigatoken(tokenizer)
    assert_same_ids(tokenizer, ByGigatoken(tokenizer))


def test_gigatoken_gives_miniminds_ids_on_real_text(minimind, lab_corpus):
    assert suits_gigatoken(minimind)
    assert_same_ids(minimind, ByGigatoken(minimind), [*lab_corpus.texts("val")][:500] + TEXTS)


@pytest.mark.parametrize(
    "options",
    [
        {
            "normalizer": normalizers.Sequence(
                [normalizers.NFKD(), normalizers.Lowercase(), normalizers.Nmt()]
            )
        },
        {
            "normalizer": normalizers.Sequence(
                [normalizers.Strip(False), normalizers.Replace(Regex(" {2,}"), "_")]
            )
        },
        {"cutters": [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(True)]},
        {"cutters": [pre_tokenizers.Metaspace(), pre_tokenizers.ByteLevel(False, use_regex=False)]},
        {"added": [AddedToken("<m>", lstrip=True), AddedToken("cat", single_word=True)]},
    ],
)
def test_distinct_words_give_the_same_ids(options):
    tokenizer = bpe(**options)
    assert cuts_into_words(tokenizer)
    assert_same_ids(tokenizer, ByWords(tokenizer))
    assert_same_ids(tokenizer, ByWords(tokenizer), [text for text in TEXTS if "<s>" not in text])


@pytest.mark.parametrize("name", KINDS)
def test_whatever_way_is_chosen_gives_the_same_ids(name):
    assert_same_ids(kind(name), Encoder(kind(name)))


@pytest.mark.parametrize("patterns", sorted(WORD_PATTERNS))
def test_distinct_words_give_the_same_ids_with_every_known_pattern(patterns):
    tokenizer = bpe(cutters=[word_cutter(patterns)])
    assert cuts_into_words(tokenizer)
    assert_same_ids(tokenizer, ByWords(tokenizer), TEXTS[:600])


@pytest.mark.parametrize("name", ["ko.model", "bert", "bpe", "ko.tiktoken", "ko.gguf", "metaspace-bpe"])
@pytest.mark.filterwarnings("ignore")
def test_every_format_keeps_its_own_ids(name):
    tokenizer, texts = load_tokenizer(CASES / name), [*real_texts(), *TEXTS[:300]]
    encoder = Encoder(tokenizer)
    assert [ids for chunk in chunks([(texts, "")]) for ids in encoder(chunk).tolist()] == (
        tokenizer.encode_batch(texts)
    )


def test_wordpiece_and_unigram_are_encoded_by_words_and_tokens_across_spaces_are_not():
    assert [cuts_into_words(kind(name)) for name in ("uncased", "metaspace", "across-spaces")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        r"\S+ \S+|.",
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]"
        r"|\s+(?!\S)|\s",
    ],
)
def test_a_pattern_that_gigatoken_refuses_or_reads_otherwise_takes_the_plain_way(pattern):
    tokenizer = bpe(pattern)
    assert_same_ids(tokenizer, Encoder(tokenizer))
