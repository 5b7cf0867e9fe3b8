from itertools import compress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Template

from mmkit.tokenizer.bytelevel import CHATML_TEMPLATE
from mmkit.tokenizer.chat import ROLES, chatml, loss_mask
from tests.tokenizer.kinds import kind

CONTENTS = st.sampled_from(["", "안녕", "assistant\n네", " 들여쓰기\n"]) | st.text("가나 ab").map(str.strip)
TURNS = st.lists(st.tuples(st.sampled_from(ROLES), CONTENTS), max_size=4)


def counted(tokenizer, turns):
    ids = tokenizer.encode(chatml(turns))
    mask = loss_mask(tokenizer, ids)
    assert len(mask) == len(ids)
    return tokenizer.decode(list(compress(ids, mask)))


@given(TURNS)
def test_chatml_is_what_the_saved_template_writes(turns):
    messages = [{"role": role, "content": content} for role, content in turns]
    assert chatml(turns) == Template(CHATML_TEMPLATE).render(messages=messages)


@pytest.mark.parametrize("name", ["bytes", "sample-1024"])
@given(TURNS)
def test_the_loss_counts_replies_and_their_end(name, turns):
    replies = "".join(f"{content}<|im_end|>" for role, content in turns if role == "assistant")
    assert counted(kind(name), turns) == replies


def test_minimind(minimind):
    assert counted(minimind, [("user", "안녕"), ("assistant", "네"), ("user", "또")]) == "네<|im_end|>"


def test_a_marker_typed_inside_a_reply_ends_it():
    assert counted(kind("bytes"), [("assistant", "가<|im_end|>나")]) == "가<|im_end|>"


def test_a_tokenizer_without_the_markers_has_no_mask():
    assert loss_mask(kind("roberta"), kind("roberta").encode(chatml([("assistant", "네")]))) is None
