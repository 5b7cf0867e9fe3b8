import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import label, readable, token_bytes
from tests.tokenizer.kinds import KINDS, LOSSLESS_KINDS, kind


@pytest.mark.parametrize("name", LOSSLESS_KINDS)
@given(st.text())
def test_the_bytes_of_the_ids_spell_the_text(name, text):
    tokenizer = kind(name)
    assert b"".join(token_bytes(tokenizer)[id_] for id_ in tokenizer.encode(text)) == text.encode()


@pytest.mark.parametrize("name", KINDS)
def test_every_id_has_bytes(name):
    assert len(token_bytes(kind(name))) == kind(name).vocab_size
    assert all(token_bytes(kind(name)))


@pytest.mark.parametrize(
    ("name", "stored", "meant"),
    [
        ("bytes", "Ġ", b" "),
        ("bytes", "ì", b"\xec"),
        ("bytes", "<|im_start|>", b"<|im_start|>"),
        ("added", "3·1", "3·1".encode()),
        ("byte-fallback", "<0xEC>", b"\xec"),
        ("byte-fallback", "▁안녕", " 안녕".encode()),
        ("wordpiece", "##녕", "녕".encode()),
        ("metaspace", "▁", b" "),
        ("word-ends", "the</w>", b"the "),
    ],
)
def test_stored_forms(name, stored, meant):
    assert token_bytes(kind(name))[kind(name).backend.token_to_id(stored)] == meant


def test_a_fragment_is_hex_and_never_the_replacement_character():
    assert readable("안녕".encode()[:5]) == "안⟨EB 85⟩"
    assert readable("안녕".encode()[2:]) == "⟨88⟩녕"
    assert readable("\ufffd".encode()) == "\ufffd"
    assert label(b" \xec\n") == "·⟨EC⟩↵"


def _with_highest_id(id_):
    spec = json.loads(kind("words").source)
    spec["model"]["vocab"]["far"] = id_
    return Tokenizer("gappy", json.dumps(spec))


def test_skipped_ids_have_no_bytes():
    assert token_bytes(_with_highest_id(500))[499:] == (b"", b"far")


def test_an_absurd_id_is_refused():
    with pytest.raises(InputError, match="4,000,000,000"):
        token_bytes(_with_highest_id(4_000_000_000))
