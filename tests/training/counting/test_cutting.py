"""Words against the pre-tokenizers of `tokenizers`."""

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Regex, models, normalizers
from tokenizers import pre_tokenizers as pre

from mmkit.progress import silent
from mmkit.tokenizer.bytelevel import stored_bytes
from mmkit.training import compiled
from mmkit.training.counting import cutting
from mmkit.training.counting.cutting import Cutter, find_words
from mmkit.training.counting.word_counts import joined

LAB = pre.ByteLevel(add_prefix_space=False)
TEXTS = st.lists(st.text(" \n\t\u3000\x85\x1f'stmdrvelS가ㅋ㈜12².!😀\u0301", max_size=20), max_size=4)


@pytest.fixture(autouse=True)
def _compiled():
    compiled.load(find_words, progress=silent)


def cut(cutter, texts):
    return [
        word
        for word, _ in joined(cutter.cut(list(map(str.encode, texts)), np.ones(len(texts), np.int64))).items()
    ]


def test_every_code_point_has_the_class_that_byte_level_gives_it():
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    ours, probes = Cutter(None), []
    # Neighbours that we join are of one class, if ByteLevel joins them too. One of each run then settles its class.
    for first in range(0, len(characters), 2**16):
        text = "".join(characters[first : first + 2**16])
        words = [word.decode() for word in cut(ours, [text])]
        assert [len(word) for word in words] == [
            stop - start for _, (start, stop) in LAB.pre_tokenize_str(text)
        ]
        probes += [f"{known}{word[-1]}" for word in words for known in "a1!\n"]
    assert cut(ours, probes) == [
        stored_bytes(word) for probe in probes for word, _ in LAB.pre_tokenize_str(probe)
    ]


@pytest.mark.parametrize(
    ("normalizer", "pre_tokenizer", "to_bytes"),
    [
        (None, LAB, stored_bytes),
        (normalizers.NFKC(), pre.ByteLevel(add_prefix_space=True), stored_bytes),
        (None, pre.Sequence([pre.Digits(individual_digits=True), LAB]), stored_bytes),
        (
            None,
            pre.Sequence([pre.Split(Regex(r" ?\S+"), "isolated"), pre.ByteLevel(use_regex=False)]),
            stored_bytes,
        ),
        (None, pre.Sequence([pre.Punctuation(), LAB, pre.Digits()]), stored_bytes),
        (normalizers.Strip(), pre.BertPreTokenizer(), str.encode),
    ],
    ids=["lab", "normalised", "digits first", "own pattern", "bytes in the middle", "no bytes"],
)
@given(TEXTS)
def test_words_are_the_splitters(normalizer, pre_tokenizer, to_bytes, texts):
    splitter = tokenizers.Tokenizer(models.BPE())
    splitter.normalizer, splitter.pre_tokenizer = normalizer, pre_tokenizer
    normalised = map(normalizer.normalize_str, texts) if normalizer else texts
    words = [to_bytes(word) for text in normalised for word, _ in pre_tokenizer.pre_tokenize_str(text)]
    assert cut(Cutter(splitter), texts) == words


def test_skipped_strings_are_taken_out_longest_first_and_weights_follow(monkeypatch):
    monkeypatch.setattr(cutting, "_WORDS_A_CALL", 3)
    words = Cutter(None, ["<a>", "<a>b"]).cut([b"x<a>by<a>", b"", b"z z"], np.array([2, 9, 3]))
    assert list(joined(words).items()) == [(b"x", 2), (b"y", 2), (b"z", 3), (b" z", 3)]
