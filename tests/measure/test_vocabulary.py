import json
import unicodedata

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import decoders, models, pre_tokenizers

from mmkit.measure.hangul import ALL_SYLLABLES, LOST, coverage, syllable_costs, syllable_uses
from mmkit.measure.vocabulary import Query, index_of, search
from mmkit.tokenizer.bytelevel import lab_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.pieces import readable, token_bytes

GA = "가".encode()
# Ids 259 to 264: ⟨EA B0⟩, 가, ␣가, 가⟨EB⟩, ".*" and "Ab".
PAPER = lab_tokenizer(
    "paper", [(GA[:1], GA[1:2]), (GA[:2], GA[2:]), (b" ", GA), (GA, b"\xeb"), (b".", b"*"), (b"A", b"b")]
)


def found(text="", uses=None, **filters):
    return [readable(token_bytes(PAPER)[id_]) for id_ in search(PAPER, Query(text, **filters), uses).ids]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("가", ["가", " 가", "가⟨EB⟩"]),
        (unicodedata.normalize("NFD", "가"), ["가"]),
        ("각", ["⟨EA B0⟩", "⟨81⟩"]),
        ("␣가", [" 가"]),
        ("Ġê°Ģ", [" 가"]),
        ("가⟨EB⟩", ["가⟨EB⟩"]),
        ("EA B0", ["⟨EA B0⟩", "가"]),
        *((hex_, ["⟨EA B0⟩", "가"]) for hex_ in ("ea b0", "eaB0", "0xea 0xB0", r"\xea\xb0", "⟨ea b0⟩")),
        ("가⟨eb⟩", ["가⟨EB⟩"]),
        ("<0xeb>", ["⟨EB⟩"]),
        ("face", ["f", "a", "c", "e"]),
        ("260", ["가"]),
        ("#1", ["<|im_start|>"]),
        (".*", [".*"]),
    ],
)
def test_the_closest_tokens_come_first(text, tokens):
    assert found(text)[: len(tokens)] == tokens


def test_the_search_is_literal_and_ignores_ascii_case():
    assert found(".*") == [".*"]
    assert found("[") == ["["]
    assert found("aB")[-1] == "Ab"
    assert found("999999999999") == ["9"]
    assert search(PAPER, Query("각")).reasons == dict.fromkeys(PAPER.encode("각"), "spells")
    assert search(PAPER, Query("é")).reasons[PAPER.backend.token_to_id("é")] == "stored"


def test_filters_and_orders():
    assert found(script="hangul") == ["가", " 가", "가⟨EB⟩"]
    assert found(script="hangul", partial=False) == ["가", " 가"]
    assert found("각", partial=False) == []
    assert len(found(partial=True)) == 128 + 2
    assert len(found(script="latin")) == 52 + 1
    assert found(min_chars=2, max_chars=2) == [" 가", "가⟨EB⟩", ".*", "Ab"]
    assert found(order="length")[0] == "<|endoftext|>"
    uses = np.zeros(PAPER.vocab_size, np.int64)
    uses[[261, 262]] = 2, 5
    assert found(script="hangul", order="use", uses=uses) == ["가⟨EB⟩", " 가", "가"]


@given(st.text("다는 이습니.a1␣⟨⟩EC", min_size=1, max_size=4))
def test_every_token_that_contains_the_text_is_found_once(text):
    tokenizer = load_tokenizer("sample-1024")
    ids = search(tokenizer, Query(text)).ids.tolist()
    assert len(ids) == len(set(ids))
    assert {id_ for id_, token in enumerate(token_bytes(tokenizer)) if text.encode() in token} <= set(ids)


def test_a_match_does_not_run_from_one_token_into_the_next():
    assert len(index_of(PAPER).containing(b"cd")) == 0
    assert found("z" * 2000) == ["z"]


def test_skipped_ids_are_not_listed():
    spec = json.loads(PAPER.source)
    spec["model"]["vocab"]["zz"] = 300
    gapped = Tokenizer("gapped", json.dumps(spec))
    assert search(gapped, Query()).ids.tolist() == [*range(265), 300]
    assert search(gapped, Query("280")).reasons == {}


def test_syllable_costs_on_paper():
    # EA B0 starts the 64 syllables from 가, which alone has its third byte too.
    costs = syllable_costs(PAPER)
    assert costs[:65].tolist() == [1, *[2] * 63, 3]
    cover = coverage(costs, syllable_uses(["가가 각", "a힣"]).tolist())
    assert cover.syllables == [0, 1, 63, 11_172 - 64]
    assert cover.shares_of_text == [0, 0.5, 0.25, 0.25]


@pytest.mark.parametrize("unknown_id", [0, None])
def test_an_unknown_syllable_is_lost_and_a_word_mark_is_free(unknown_id):
    backend = tokenizers.Tokenizer(
        models.Unigram([("<unk>", 0), ("▁", -1), ("가", -1), ("▁각", -1)], unknown_id)
    )
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    assert syllable_costs(Tokenizer("unigram", backend.to_str()))[:3].tolist() == [1, 1, LOST]


def test_minimind_holds_three_syllables(minimind):
    plain = tokenizers.Tokenizer.from_str(minimind.source)
    costs = syllable_costs(minimind)
    assert costs.tolist() == [len(each.ids) for each in plain.encode_batch(list(ALL_SYLLABLES))]
    assert [ALL_SYLLABLES[n] for n in np.flatnonzero(costs == 1)] == ["는", "니", "다"]
    assert index_of(minimind).has("hangul").sum() == 3
