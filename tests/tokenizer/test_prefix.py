import json

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import decoders, models, pre_tokenizers, trainers

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.measure.curve import rare_by_size, token_counts, tokens_by_size
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.prefix import ladder, truncated
from mmkit.training.extension import extend

PIECES = ["a", "aa", "b", "PAD", " ", "  ", "\n", "한", "하", "글", "ㅋㅋ", "'s", "7", "🙂", *SPECIAL_TOKENS]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=1, max_size=6)


def retrained(texts, size, special_tokens=SPECIAL_TOKENS):
    backend = tokenizers.Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=list(special_tokens),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(texts, trainer)
    return Tokenizer("oracle", backend.to_str(pretty=True))


@given(TEXTS, TEXTS, st.sampled_from([SPECIAL_TOKENS, ("<s>", "</s>", "PAD")]), st.data())
def test_every_view_of_a_smaller_size_equals_retraining(train, val, special_tokens, data):
    large = retrained(train, 400, special_tokens)
    size = data.draw(st.integers(259, large.vocab_size))
    small = retrained(train, size, special_tokens)
    assert ladder(large).smallest == 259
    assert truncated(large, size).encode_batch(val) == small.encode_batch(val)
    assert [ladder(large).ids_at(ids, size) for ids in large.encode_batch(val)] == small.encode_batch(val)
    assert tokens_by_size(large, val)[size] == small.count_tokens(val)
    rare = int((token_counts(small, val)[259:] < 2).sum())
    assert rare_by_size(large, token_counts(large, val), 2)[size] == rare


@pytest.mark.parametrize("size", [259, 260, 700])
def test_the_truncated_file_is_the_retrained_file(size):
    texts = list(Corpus().texts("train"))[:40]
    assert truncated(retrained(texts, 900), size).source == retrained(texts, size).source


def test_truncating_keeps_what_is_known_of_the_training():
    ours = load_tokenizer("sample-1024").changed(info={"recipe": "minimind", "requested_size": 1024})
    small = truncated(ours, 300)
    assert (small.vocab_size, small.info) == (300, {"recipe": "minimind", "requested_size": 300})
    assert small.config == ours.config


@pytest.mark.parametrize("size", [258, 1025])
def test_a_size_outside_the_vocabulary_is_refused(size):
    with pytest.raises(InputError, match="from 259 to 1,024"):
        truncated(load_tokenizer("sample-1024"), size)


def test_only_a_bpe_has_smaller_sizes():
    backend = tokenizers.Tokenizer(models.WordPiece({"[UNK]": 0, "가": 1}))
    with pytest.raises(InputError, match="not a BPE"):
        tokens_by_size(Tokenizer("pieces", backend.to_str()), ["가"])


def test_merges_after_a_last_special_token_come_off_down_to_it():
    spec = json.loads(retrained(["abab abab"], 258, ()).source)  # as in GPT-2, whose last id is special
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    spec["added_tokens"] = [{"id": 258, "content": "<end>", "special": True, **flags}]
    spec["model"]["vocab"] |= {"<end>": 258}
    base = Tokenizer("base", json.dumps(spec))
    spec["model"]["vocab"] |= {"cd": 259, "cdab": 260}
    spec["model"]["merges"] += [["c", "d"], ["cd", "ab"]]
    extended = Tokenizer("extended", json.dumps(spec))
    assert truncated(extended, 259).spec == base.spec
    assert tokens_by_size(extended, ["cdab<end>cd"])[259:].tolist() == [6, 4, 3]


def test_an_extension_comes_apart_into_the_shorter_extensions():
    base, texts = truncated(load_tokenizer("sample-1024"), 300), list(Corpus().texts("val"))
    longer, shorter = extend(base, 60, Corpus()), extend(base, 25, Corpus())
    assert truncated(longer, 325).spec == shorter.spec
    assert tokens_by_size(longer, texts)[[300, 325]].tolist() == [
        base.count_tokens(texts),
        shorter.count_tokens(texts),
    ]


def test_minimind_comes_apart_exactly(minimind):
    texts = ["The smaller vocabularies 在里面。<|im_end|> 안녕"]
    tokens = tokens_by_size(minimind, texts)
    for size in (ladder(minimind).smallest, 1000, 6400):
        assert tokens[size] == truncated(minimind, size).count_tokens(texts)
    assert tokens[300] > tokens[1000] > tokens[6400]
